//! Proves that isl's loops run no instance outside its statement's domain.
//!
//! isl 0.25 merges `i <= 1 or i mod 2 = 0` into all of `i`, also inside its loop generator. Only domains with
//! alternatives or quotients are merged, so only those are checked.

use loopwright_isl::{Context, Expr, Node, Operator, Result, Set};

use crate::model::Model;
use crate::model::notation::{FIRST, join, number_in};

pub(super) fn stays_in_domains(root: &Node, model: &Model, context: &Context) -> Result<bool> {
    Auditor { model, context }.node(root, &[], "0 = 0")
}

struct Auditor<'a> {
    model: &'a Model,
    context: &'a Context,
}

impl Auditor<'_> {
    /// `node` runs for the values of `iterators` that meet `known`.
    fn node(&self, node: &Node, iterators: &[String], known: &str) -> Result<bool> {
        match node {
            Node::Block(children) => {
                children.iter().try_fold(true, |so_far, child| Ok(so_far && self.node(child, iterators, known)?))
            }
            Node::If { condition, then, otherwise } => {
                let side = |node, sign| self.node(node, iterators, &format!("{known} and {sign}({})", text(condition)));
                Ok(side(then, "")? && otherwise.as_deref().map_or(Ok(true), |node| side(node, "not "))?)
            }
            Node::For { iterator, start, condition, step, body } => {
                let (lower, upper) = (alternatives(start, Operator::Max), text(condition));
                let mut known = format!("{known} and {lower} <= {iterator} and {upper}");
                if *step != Expr::Integer(1) {
                    known += &format!(" and ({iterator} - ({})) mod {} = 0", text(start), text(step));
                }
                self.node(body, &[iterators, std::slice::from_ref(iterator)].concat(), &known)
            }
            Node::Statement(name, coordinates) => {
                let domain = &self.model.statements[number_in(name)].domain;
                if domain.is_linear() {
                    return Ok(true);
                }
                let counters = coordinates.iter().enumerate().map(|(at, each)| format!("{FIRST}{at} = {}", text(each)));
                let point = join(iterators.iter().cloned().chain(counters), ", ");
                let outside = format!("[{point}] : {known} and {}", domain.negated().notation(FIRST));
                Set::parse(self.context, &self.model.braces([outside]))?.is_empty()
            }
        }
    }
}

/// The operands of an `extreme` as a list, which isl compares one by one, and so without cases.
fn alternatives(expression: &Expr, extreme: Operator) -> String {
    match expression {
        Expr::Apply(operator, operands) if *operator == extreme => {
            join(operands.iter().map(|each| alternatives(each, extreme)), ", ")
        }
        _ => format!("0 + {}", text(expression)),
    }
}

/// In isl's notation.
fn text(expression: &Expr) -> String {
    let (operator, operands) = match expression {
        Expr::Integer(value) => return value.to_string(),
        Expr::Name(name) => return name.clone(),
        Expr::Apply(operator, operands) => (*operator, operands),
    };
    let at = |position: usize| text(&operands[position]);
    let all = |separator| join(operands.iter().map(text), separator);
    let compared = |sign| format!("0 + {} {sign} {}", at(0), alternatives(&operands[1], Operator::Min));
    match operator {
        Operator::And => format!("({})", all(" and ")),
        Operator::Or => format!("({})", all(" or ")),
        Operator::Max => format!("(max({}))", all(", ")),
        Operator::Min => format!("(min({}))", all(", ")),
        Operator::Negate => format!("(-({}))", at(0)),
        Operator::Add => format!("(({}) + ({}))", at(0), at(1)),
        Operator::Subtract => format!("(({}) - ({}))", at(0), at(1)),
        Operator::Multiply if matches!(operands[0], Expr::Integer(_)) => format!("({} * ({}))", at(0), at(1)),
        Operator::Multiply => format!("({} * ({}))", at(1), at(0)),
        Operator::Divide => format!("floor(({}) / {})", at(0), at(1)),
        Operator::Remainder => format!("(({}) mod {})", at(0), at(1)),
        Operator::Select => format!("({} ? {} : {})", at(0), at(1), at(2)),
        Operator::AtMost => compared("<="),
        Operator::Less => compared("<"),
        Operator::Equal => format!("0 + {}", all(" = ")),
        Operator::AtLeast => format!("0 + {}", all(" >= ")),
        Operator::Greater => format!("0 + {}", all(" > ")),
    }
}
