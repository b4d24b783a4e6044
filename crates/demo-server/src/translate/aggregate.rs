//! Aggregates and window functions.

use sqlparser::ast::{Expr, Function, OrderByExpr, WindowFrameBound, WindowSpec, WindowType};

use super::call::unknown;
use super::select::direction;
use super::{Translator, Typed, invalid_operand, join};
use crate::message::{Message, Result};
use crate::value::{Type, longest};

const AGGREGATES: &[&str] = &[
    "COUNT",
    "COUNT_BIG",
    "MIN",
    "MAX",
    "SUM",
    "AVG",
    "STRING_AGG",
];
const WINDOW_FUNCTIONS: &[&str] = &["ROW_NUMBER", "RANK", "DENSE_RANK", "NTILE", "LAG", "LEAD"];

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
        let order = self.sort_keys(&function.within_group)?;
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
            ("STRING_AGG", [value, separator]) => {
                let (value, separator) = (value.clone().into_text(), separator.clone().into_text());
                let unicode = value.ty.is_unicode();
                let ty = Type::text(unicode, value.ty.length().map(|_| longest(unicode)));
                let joined = call(
                    "group_concat",
                    &format!("{}, {}{order}", value.sql, separator.sql),
                );
                Typed::new(
                    format!(
                        "t_assign({joined}, '{}', '{ty}', 'STRING_AGG')",
                        Type::text(unicode, None)
                    ),
                    ty,
                )
            }
            ("ROW_NUMBER" | "RANK" | "DENSE_RANK", []) => Typed::new(call(name, ""), Type::BigInt),
            ("NTILE", [count]) => Typed::new(call(name, &count.cast(Type::BigInt)), Type::BigInt),
            ("LAG" | "LEAD", [value, rest @ ..]) if rest.len() <= 2 => {
                let rest = rest
                    .iter()
                    .zip([Type::BigInt, value.ty])
                    .map(|(argument, ty)| argument.cast(ty));
                Typed::new(
                    call(name, &join([value.sql.clone()].into_iter().chain(rest))),
                    value.ty,
                )
            }
            _ => return Err(unknown(name, arguments.len())),
        }))
    }

    /// An ORDER BY clause, or nothing.
    fn sort_keys(&mut self, keys: &[OrderByExpr]) -> Result<String> {
        let values = self.values(keys.iter().map(|key| &key.expr))?;
        let sorted = join(
            values
                .iter()
                .zip(keys)
                .map(|(value, key)| value.key() + direction(key)),
        );
        Ok(if keys.is_empty() {
            sorted
        } else {
            format!(" ORDER BY {sorted}")
        })
    }

    fn window(&mut self, window: &WindowSpec) -> Result<String> {
        if let Some(name) = &window.window_name {
            return Err(Message::syntax(name));
        }
        let mut sql = String::new();
        if !window.partition_by.is_empty() {
            sql += &format!(
                "PARTITION BY {}",
                join(self.values(&window.partition_by)?.iter().map(Typed::key))
            );
        }
        sql += &self.sort_keys(&window.order_by)?;
        if let Some(frame) = &window.window_frame {
            let end = frame
                .end_bound
                .as_ref()
                .unwrap_or(&WindowFrameBound::CurrentRow);
            sql += &format!(
                " {} BETWEEN {} AND {}",
                frame.units,
                self.bound(&frame.start_bound)?,
                self.bound(end)?
            );
        }
        Ok(format!(" OVER ({sql})"))
    }

    fn bound(&mut self, bound: &WindowFrameBound) -> Result<String> {
        Ok(match bound {
            WindowFrameBound::Preceding(Some(rows)) => {
                format!("{} PRECEDING", self.value(rows)?.sql)
            }
            WindowFrameBound::Following(Some(rows)) => {
                format!("{} FOLLOWING", self.value(rows)?.sql)
            }
            keywords => keywords.to_string(),
        })
    }
}
