//! Inputs of any size, each made by repeating the marked parts of a template.
//!
//! A template opens with `=== FILE COUNT PHRASE`. Text between `«` and `»` is repeated. In it, `№` is the number of the
//! repetition, from 0, and `№+` the next number. Elsewhere `№` is the count.

pub struct Template {
    /// Its extension gives the language.
    pub file: &'static str,
    pub count: usize,
    pub phrase: &'static str,
    body: &'static str,
}

/// From its count on, each is refused with an error that holds its phrase.
pub fn refused() -> impl Iterator<Item = Template> {
    read(include_str!("refused.txt"))
}

/// With its count each is just within a limit.
pub fn admitted() -> impl Iterator<Item = Template> {
    read(include_str!("admitted.txt"))
}

/// With its count each is as large as a usual input of its shape.
pub fn usual() -> impl Iterator<Item = Template> {
    read(include_str!("usual.txt"))
}

fn read(text: &'static str) -> impl Iterator<Item = Template> {
    text.split("=== ").skip(1).map(|part| {
        let (head, body) = part.split_once('\n').expect("a template has a body");
        let mut words = head.splitn(3, ' ');
        let mut word = || words.next().unwrap_or_default();
        Template { file: word(), count: word().parse().expect("a template has a count"), phrase: word(), body }
    })
}

impl Template {
    pub fn extension(&self) -> &'static str {
        self.file.rsplit('.').next().unwrap_or_default()
    }

    pub fn text(&self, count: usize) -> String {
        let numbered = |part: &str, at: usize| part.replace("№+", &(at + 1).to_string()).replace('№', &at.to_string());
        let expand = |(position, part): (usize, &str)| match position % 2 {
            0 => numbered(part, count),
            _ if part.contains('№') => (0..count).map(|at| numbered(part, at)).collect(),
            _ => part.repeat(count),
        };
        self.body.split(['«', '»']).enumerate().map(expand).collect()
    }
}
