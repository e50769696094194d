//! Remarks as `explain --json` prints them.

use loopwright_ir::Position;
use loopwright_loops::{NestReport, Obstacle, Outcome};
use loopwright_ownership::{BufferReport, End};
use serde_json::{Value, json};

use crate::pipeline::Remark;

pub fn object(remark: &Remark) -> Value {
    let mut object = match remark {
        Remark::Nest(NestReport { outcome: Outcome::Optimised { kernel, steps, guard, .. }, .. }) => {
            let steps: Value = steps.iter().map(|step| json!({ "kind": step.kind, "detail": step.detail })).collect();
            json!({ "kernel": kernel, "steps": steps, "guard": guard })
        }
        Remark::Nest(NestReport { outcome: Outcome::Unchanged(Obstacle { reason, position, advice, .. }), .. }) => {
            json!({ "reason": reason, "obstacle": position.map(place), "advice": advice })
        }
        Remark::Dissolved { reason, .. } => json!({ "reason": reason }),
        Remark::Buffer(BufferReport { name, ends, is_cut_short, .. }) => {
            json!({ "name": name, "ends": ends.iter().map(end).collect::<Value>(), "complete": !is_cut_short })
        }
        Remark::Moved(remark) | Remark::Unparsed(remark) => json!({ "reason": remark.message }),
    };
    object["outcome"] = remark.outcome().into();
    object["function"] = remark.function().into();
    object["location"] = remark.position().map(place).into();
    object
}

fn end(end: &End) -> Value {
    json!({
        "kind": end.kind.keyword(),
        "detail": end.describe(),
        "conditional": end.is_conditional,
        "location": end.position.map(place),
    })
}

fn place(position: Position) -> Value {
    json!({ "file": position.file.as_str(), "line": position.line, "column": position.column })
}
