//! isl's loop generator, and its result as a plain tree.

use crate::binding::{Id, Val};
use crate::{Error, Result, Schedule, Set};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    /// `for (iterator = start; condition; iterator += step)`. The condition is `iterator < bound` or `iterator <= bound`.
    For {
        iterator: String,
        start: Expr,
        condition: Expr,
        step: Expr,
        body: Box<Node>,
    },
    If {
        condition: Expr,
        then: Box<Node>,
        otherwise: Option<Box<Node>>,
    },
    Block(Vec<Node>),

    /// One instance of a statement, with its coordinates.
    Statement(String, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Integer(i64),
    Name(String),
    Apply(Operator, Vec<Expr>),
}

/// Divisors are positive constants, and every division may be taken to round down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Max,
    Min,
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Select,
    Equal,
    AtMost,
    Less,
    AtLeast,
    Greater,
}

/// By `enum isl_ast_expr_op_type`, whose kinds of division differ only in what is known of the dividend.
const OPERATORS: [Operator; 22] = {
    use Operator::*;
    [
        And, And, Or, Or, Max, Min, Negate, Add, Subtract, Multiply, Divide, Divide, Divide, Remainder, Remainder,
        Select, Select, Equal, AtMost, Less, AtLeast, Greater,
    ]
};

impl<'c> Set<'c> {
    /// Loops that run the instances of `schedule` in its order, for parameters in this set. A loop that runs a member
    /// of a band is named by `iterators`, at the member's depth.
    pub fn generate_loops(&self, schedule: &Schedule<'c>, iterators: &[String]) -> Result<Node> {
        set_options!(self.context, isl_options_set_ast_build_detect_min_max = 1);
        let iterators = IdList::parse(self.context, &format!("({})", iterators.join(", ")))?;
        self.build()?.with_iterators(&iterators)?.node(schedule)?.read()
    }

    /// A test of whether the parameters lie in `set`, given that they lie in this one.
    pub fn generate_test(&self, set: &Set<'c>) -> Result<Expr> {
        self.build()?.test(set)?.read()
    }

    /// The least and the greatest first coordinate, as functions of the parameters for which there is a point.
    pub fn generate_extremes(&self) -> Result<[Expr; 2]> {
        let build = self.parameters()?.build()?;
        Ok([build.function(&self.least(0)?)?.read()?, build.function(&self.greatest(0)?)?.read()?])
    }
}

object! { Piecewise: isl_pw_aff_free, isl_pw_aff_copy }

methods! { Set:
    fn build(take) -> Build = isl_ast_build_from_context;
    fn least(take, position: int c_int) -> Piecewise = isl_set_dim_min;
    fn greatest(take, position: int c_int) -> Piecewise = isl_set_dim_max;
}

object! { Build: isl_ast_build_free, isl_ast_build_copy }

object! { IdList: isl_id_list_free, isl_id_list_copy, isl_id_list_read_from_str }

methods! { Build:
    fn with_iterators(take, names: take IdList) -> Build = isl_ast_build_set_iterators;
    fn node(keep, schedule: take Schedule) -> AstNode = isl_ast_build_node_from_schedule;
    fn function(keep, function: take Piecewise) -> AstExpr = isl_ast_build_expr_from_pw_aff;
    fn test(keep, set: take Set) -> AstExpr = isl_ast_build_expr_from_set;
}

object! { pub(crate) AstNode: isl_ast_node_free }

list! { NodeList of AstNode: isl_ast_node_list_free, isl_ast_node_list_size, isl_ast_node_list_get_at }

methods! { AstNode:
    fn kind(keep) -> c_int = isl_ast_node_get_type;
    fn iterator(keep) -> AstExpr = isl_ast_node_for_get_iterator;
    fn start(keep) -> AstExpr = isl_ast_node_for_get_init;
    fn loop_condition(keep) -> AstExpr = isl_ast_node_for_get_cond;
    fn step(keep) -> AstExpr = isl_ast_node_for_get_inc;
    fn body(keep) -> AstNode = isl_ast_node_for_get_body;
    fn condition(keep) -> AstExpr = isl_ast_node_if_get_cond;
    fn then(keep) -> AstNode = isl_ast_node_if_get_then_node;
    fn has_otherwise(keep) -> bool = isl_ast_node_if_has_else_node;
    fn otherwise(keep) -> AstNode = isl_ast_node_if_get_else_node;
    fn children(keep) -> NodeList = isl_ast_node_block_get_children;
    fn call(keep) -> AstExpr = isl_ast_node_user_get_expr;
}

impl AstNode<'_> {
    /// The numbers are those of `enum isl_ast_node_type`.
    fn read(&self) -> Result<Node> {
        Ok(match self.kind()? {
            1 => Node::For {
                iterator: self.iterator()?.id()?.name()?,
                start: self.start()?.read()?,
                condition: self.loop_condition()?.read()?,
                step: self.step()?.read()?,
                body: Box::new(self.body()?.read()?),
            },
            2 => Node::If {
                condition: self.condition()?.read()?,
                then: Box::new(self.then()?.read()?),
                otherwise: if self.has_otherwise()? { Some(Box::new(self.otherwise()?.read()?)) } else { None },
            },
            3 => Node::Block(self.children()?.items()?.iter().map(Self::read).collect::<Result<_>>()?),
            4 => return Err(Error::Unrepresentable("a mark")),
            _ => {
                let call = self.call()?;
                Node::Statement(call.argument(0)?.id()?.name()?, call.arguments_from(1)?)
            }
        })
    }
}

object! { AstExpr: isl_ast_expr_free }

methods! { AstExpr:
    fn kind(keep) -> c_int = isl_ast_expr_get_type;
    fn id(keep) -> Id = isl_ast_expr_id_get_id;
    fn value(keep) -> Val = isl_ast_expr_int_get_val;
    fn operator(keep) -> c_int = isl_ast_expr_op_get_type;
    fn argument_count(keep) -> c_int = isl_ast_expr_op_get_n_arg;
    fn argument(keep, position: int c_int) -> AstExpr = isl_ast_expr_op_get_arg;
}

impl AstExpr<'_> {
    /// The numbers are those of `enum isl_ast_expr_type`.
    fn read(&self) -> Result<Expr> {
        Ok(match self.kind()? {
            0 => {
                let operator = OPERATORS.get(self.operator()? as usize).ok_or(Error::Unrepresentable("an access"))?;
                Expr::Apply(*operator, self.arguments_from(0)?)
            }
            1 => Expr::Name(self.id()?.name()?),
            _ => Expr::Integer(self.value()?.to_i64()?),
        })
    }

    fn arguments_from(&self, first: i32) -> Result<Vec<Expr>> {
        (first..self.argument_count()?).map(|position| self.argument(position)?.read()).collect()
    }
}
