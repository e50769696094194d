//! Tiles a stencil's time and first space loop in diamonds, so that all the tiles of a step start together.
//!
//! Skewing gives `t + i`, which no dependence runs against. If its mirror image `t - i` is such a loop too, tiles along
//! both are diamonds, and those of one wavefront lie side by side in space. Tiles along `t` and `t + i` would start
//! one by one from a corner.

use loopwright_isl::Result;

use super::Mapper;
use crate::locality::only_counter;
use crate::model::{Atom, Distance};
use crate::schedule::Member;

/// The most that one statement is put off behind another.
const MOST_SHIFT: usize = 8;

impl Mapper<'_> {
    /// The mirror image of a band's second loop, if its first is over time and the image respects all dependences.
    pub(super) fn mirror(&self, band: &[Member]) -> Result<Option<Member>> {
        let (time, skewed) = (&band[0], &band[1]);
        let deepest = self.dependences.model.deepest(&time.statements())[0];
        let slope =
            only_counter(&time.rows[&deepest]).map(|level| skewed.rows[&deepest].coefficient(&Atom::Counter(level)));
        let Some(slope @ 1..) = slope else { return Ok(None) };
        let rows = time.rows.iter().map(|(&id, row)| (id, row.clone() * (2 * slope) - skewed.rows[&id].clone()));
        let mut mirror = Member::new(rows.collect());
        for _ in 0..=MOST_SHIFT {
            let mut late: Vec<_> = self.dependences.at(Distance::Negative, &mirror.rows)?.ends().collect();
            if late.is_empty() {
                return Ok(Some(mirror));
            } else if late.iter().any(|(source, sink)| source == sink) {
                break;
            }
            late.sort_by_key(|&(_, sink)| sink);
            late.dedup_by_key(|&mut (_, sink)| sink);
            for (_, sink) in late {
                mirror.rows.entry(sink).and_modify(|row| *row = row.clone() + 1);
            }
        }
        Ok(None)
    }
}
