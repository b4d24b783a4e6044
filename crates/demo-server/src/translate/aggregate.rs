//! Aggregates and window functions.

use sqlparser::ast::{Expr, Function, WindowSpec, WindowType};

use super::call::unknown;
use super::select::direction;
use super::{Translator, Typed, invalid_operand, join};
use crate::message::{Message, Result};
use crate::value::Type;

const AGGREGATES: &[&str] = &["COUNT", "COUNT_BIG", "MIN", "MAX", "SUM", "AVG"];
const WINDOW_FUNCTIONS: &[&str] = &["ROW_NUMBER", "RANK", "DENSE_RANK"];

impl Translator<'_> {
    /// `None` if `name` is a function of another kind.
    pub(super) fn aggregate(
        &mut self,
        name: &str,
        arguments: &[&Expr],
        distinct: bool,
        function: &Function,
    ) -> Result<Option<Typed>> {
        let over = match &function.over {
            Some(WindowType::WindowSpec(window))
                if AGGREGATES.contains(&name) || WINDOW_FUNCTIONS.contains(&name) =>
            {
                self.window(window)?
            }
            None if AGGREGATES.contains(&name) => String::new(),
            _ => return Ok(None),
        };
        let loose = self.scope().loose.len();
        let arguments = self.values(arguments.iter().copied())?;
        if over.is_empty() {
            self.scope().loose.truncate(loose);
            self.scope().aggregated = true;
        }

        let distinct = if distinct { "DISTINCT " } else { "" };
        let call =
            |function: &str, argument: &str| format!("{function}({distinct}{argument}){over}");
        let count_type = if name == "COUNT" {
            Type::Int
        } else {
            Type::BigInt
        };
        let checked =
            |sql: String, ty: Type| Typed::new(Typed::new(sql, Type::BigInt).cast(ty), ty);
        Ok(Some(match (name, &arguments[..]) {
            ("COUNT" | "COUNT_BIG", []) => checked(call("count", "*"), count_type),
            ("COUNT" | "COUNT_BIG", [value]) => checked(call("count", &value.key()), count_type),
            ("MIN" | "MAX", [value]) if value.ty != Type::Bit => {
                Typed::new(call(name, &value.key()), value.ty)
            }
            ("SUM" | "AVG", [value]) if value.ty.is_float() => {
                Typed::new(call(name, &value.sql), Type::Float)
            }
            ("SUM" | "AVG", [value]) if value.ty.is_number() && value.ty != Type::Bit => {
                let sum = match value.ty {
                    Type::Decimal(_, scale) => {
                        Typed::new(call("t_sum", &value.sql), Type::Decimal(38, scale))
                    }
                    ty if ty.is_exact() => Typed::new(
                        Typed::new(call("t_sum", &value.sql), Type::Decimal(38, 4))
                            .cast(Type::Money),
                        Type::Money,
                    ),
                    ty => checked(call("sum", &value.sql), ty.common(Type::Int)),
                };
                if name == "SUM" {
                    return Ok(Some(sum));
                }
                let ty = if let Type::Decimal(_, scale) = sum.ty {
                    Type::Decimal(38, scale.max(6))
                } else {
                    sum.ty
                };
                Typed::new(
                    format!(
                        "t_arithmetic('/', '{ty}', {}, {}, {}, 0)",
                        sum.sql,
                        sum.ty.scale(),
                        call("count", &value.sql)
                    ),
                    ty,
                )
            }
            ("MIN" | "MAX" | "SUM" | "AVG", [value]) => {
                return Err(invalid_operand(value.ty, &name.to_lowercase()));
            }
            ("ROW_NUMBER" | "RANK" | "DENSE_RANK", []) => Typed::new(call(name, ""), Type::BigInt),
            _ => return Err(unknown(name, arguments.len())),
        }))
    }

    fn window(&mut self, window: &WindowSpec) -> Result<String> {
        if window.window_name.is_some() || window.window_frame.is_some() {
            return Err(Message::unsupported("named windows, ROWS or RANGE"));
        }
        let mut sql = String::new();
        if !window.partition_by.is_empty() {
            sql += &format!(
                "PARTITION BY {}",
                join(self.values(&window.partition_by)?.iter().map(Typed::key))
            );
        }
        for (at, key) in window.order_by.iter().enumerate() {
            sql += if at == 0 { " ORDER BY " } else { ", " };
            sql += &(self.value(&key.expr)?.key() + direction(key));
        }
        Ok(format!(" OVER ({sql})"))
    }
}
