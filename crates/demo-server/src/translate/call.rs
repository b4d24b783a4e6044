//! Built-in scalar functions.

use sqlparser::ast::{
    DuplicateTreatment, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
};

use super::condition::compare;
use super::expr::choose;
use super::operator::concatenate;
use super::{Translator, Typed, common_type, join};
use crate::message::{Message, Result};
use crate::parse::{TableName, parts};
use crate::value::datetime::Part;
use crate::value::{Type, Value, longest};

impl Translator<'_> {
    pub(super) fn call(&mut self, function: &Function) -> Result<Typed> {
        let name = parts(&function.name).join(".").to_ascii_uppercase();
        let FunctionArguments::List(list) = &function.args else {
            return Err(Message::syntax(name));
        };
        let star = matches!(
            list.args[..],
            [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]
        ) && name.starts_with("COUNT");
        let arguments = if star {
            Vec::new()
        } else {
            expressions(&list.args)?
        };
        let distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        let count_of_nothing = list.args.is_empty() && name.starts_with("COUNT");
        if count_of_nothing || !list.clauses.is_empty() || !function.within_group.is_empty() {
            return Err(unknown(&name, arguments.len()));
        }
        if let Some(aggregate) = self.aggregate(&name, &arguments, distinct, function)? {
            return Ok(aggregate);
        }
        if distinct || function.over.is_some() {
            return Err(unknown(&name, arguments.len()));
        }
        match (name.as_str(), &arguments[..]) {
            ("IIF", [condition, results @ ..]) if results.len() == 2 => Ok(choose(
                &[self.condition(condition)?],
                &self.values(results.iter().copied())?,
            )),
            ("DATEPART" | "DATEADD" | "DATEDIFF", [Expr::Identifier(part), rest @ ..]) => {
                calendar(&name, &part.value, &self.values(rest.iter().copied())?)
            }
            ("YEAR" | "MONTH" | "DAY", [date]) => calendar("DATEPART", &name, &[self.value(date)?]),
            ("GETDATE" | "GETUTCDATE", []) => Ok(self.now(Type::DateTime)),
            ("SYSDATETIME" | "SYSUTCDATETIME", []) => Ok(self.now(Type::DateTime2(7))),
            ("SYSDATETIMEOFFSET", []) => Ok(self.now(Type::DateTimeOffset(7))),
            ("NEWID", []) => Ok(self.changing("t_newid()".to_owned(), Type::Guid)),
            ("SCOPE_IDENTITY", []) => self.variable("@@IDENTITY"),
            ("DB_NAME", []) => Ok(system_name(crate::DATABASE)),
            ("SUSER_NAME" | "SUSER_SNAME", []) => Ok(system_name(crate::USER)),
            ("OBJECT_ID", [Expr::Value(path)] | [Expr::Value(path), _]) => {
                let path = path
                    .value
                    .clone()
                    .into_string()
                    .unwrap_or_default()
                    .replace(['[', ']'], "");
                let table = self
                    .environment
                    .table(&TableName::new(&path.split('.').collect::<Vec<_>>())?)?;
                Ok(Typed::constant(
                    &table.map_or(Value::Null, |table| Value::Integer(table.id)),
                    Type::Int,
                ))
            }
            _ => {
                let values = self.values(arguments)?;
                let found = of_any(&name, &values)
                    .or_else(|| of_number(&name, &values))
                    .or_else(|| of_text(&name, &values));
                found.ok_or_else(|| unknown(&name, values.len()))
            }
        }
    }

    pub(super) fn now(&mut self, ty: Type) -> Typed {
        self.changing(format!("t_now('{ty}')"), ty)
    }

    fn changing(&mut self, sql: String, ty: Type) -> Typed {
        self.volatile = true;
        Typed::new(sql, ty)
    }
}

pub(super) fn expressions(arguments: &[FunctionArg]) -> Result<Vec<&Expr>> {
    let plain = arguments.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
        _ => Err(Message::syntax("*")),
    });
    plain.collect()
}

pub(super) fn unknown(name: &str, arguments: usize) -> Message {
    let plural = if arguments == 1 { "" } else { "s" };
    Message::unsupported(format_args!(
        "the function {name} with {arguments} argument{plural}"
    ))
}

fn system_name(name: &str) -> Typed {
    Typed::constant(&Value::Text(name.to_owned()), Type::text(true, Some(128)))
}

fn calendar(name: &str, part: &str, arguments: &[Typed]) -> Result<Typed> {
    let clock_part =
        matches!(Part::named(part)?, Part::Ticks(size) if size < crate::value::datetime::DAY);
    // A date and its type, as two arguments. Anything else is first converted to `otherwise`.
    let date = |value: &Typed, otherwise: Type| {
        let ty = if value.ty.is_temporal() {
            value.ty
        } else if value.ty.is_number() {
            Type::DateTime
        } else {
            otherwise
        };
        let lacks_part = if clock_part {
            ty == Type::Date
        } else {
            matches!(ty, Type::Time(_))
        };
        if lacks_part && name != "DATEDIFF" {
            return Err(Message::error(
                9810,
                format!(
                    "The datepart {part} is not supported by date function {name} for data type {}.",
                    ty.name()
                ),
            ));
        }
        Ok((format!("{}, '{ty}'", value.cast(ty)), ty))
    };
    let exact = |value| date(value, Type::DateTimeOffset(7)).map(|(sql, _)| sql);
    Ok(match (name, arguments) {
        ("DATEPART", [value]) => Typed::new(
            format!("t_datepart('{part}', {})", exact(value)?),
            Type::Int,
        ),
        ("DATEDIFF", [start, end]) => Typed::new(
            format!("t_datediff('{part}', {}, {})", exact(start)?, exact(end)?),
            Type::Int,
        ),
        ("DATEADD", [count, value]) => {
            let (date, ty) = date(value, Type::DateTime)?;
            Typed::new(
                format!("t_dateadd('{part}', {}, {date})", count.cast(Type::Int)),
                ty,
            )
        }
        _ => return Err(unknown(name, arguments.len() + 1)),
    })
}

fn of_any(name: &str, arguments: &[Typed]) -> Option<Typed> {
    Some(match (name, arguments) {
        ("ISNULL", [value, fallback]) => {
            let ty = if value.ty == Type::Null {
                fallback.ty
            } else {
                value.ty
            };
            Typed {
                sql: format!("ifnull({}, {})", value.sql, fallback.cast(ty)),
                ty,
                nullable: value.nullable && fallback.nullable,
            }
        }
        ("COALESCE", [_, _, ..]) => {
            let ty = common_type(arguments);
            Typed::new(
                format!(
                    "coalesce({})",
                    join(arguments.iter().map(|value| value.cast(ty)))
                ),
                ty,
            )
        }
        ("NULLIF", [value, other]) => choose(
            &[compare(value, "=", other)],
            &[Typed::constant(&Value::Null, Type::Null), value.clone()],
        ),
        ("DATALENGTH", [value]) if matches!(value.ty, Type::Text { .. } | Type::Binary(_)) => {
            let length = if value.ty.is_text() {
                "t_length"
            } else {
                "length"
            };
            Typed::new(
                format!(
                    "({} * {length}({}))",
                    1 + u8::from(value.ty.is_unicode()),
                    value.sql
                ),
                position_type(value),
            )
        }
        _ => return None,
    })
}

fn of_number(name: &str, arguments: &[Typed]) -> Option<Typed> {
    let (first, rest) = arguments.split_first()?;
    let ty = match first.ty {
        Type::TinyInt | Type::SmallInt | Type::Null => Type::Int,
        Type::SmallMoney => Type::Money,
        ty @ (Type::Int | Type::BigInt | Type::Money | Type::Decimal(..)) => ty,
        _ => Type::Float,
    };
    let value = first.cast(ty);
    Some(match (name, rest) {
        ("ABS", []) => Typed::new(format!("t_abs({value}, '{ty}')"), ty),
        ("ROUND", [places]) => Typed::new(
            format!("t_round({value}, '{ty}', {})", places.cast(Type::Int)),
            ty,
        ),
        ("CEILING" | "FLOOR", []) => {
            let whole = if let Type::Decimal(precision, _) = ty {
                Type::Decimal(precision, 0)
            } else {
                ty
            };
            Typed::new(
                format!(
                    "t_whole({value}, '{ty}', '{whole}', {})",
                    u8::from(name == "CEILING")
                ),
                whole,
            )
        }
        _ => return None,
    })
}

fn of_text(name: &str, arguments: &[Typed]) -> Option<Typed> {
    let (first, rest) = arguments.split_first()?;
    if matches!(first.ty, Type::Binary(_)) {
        return None;
    }
    let as_text = |value: &Typed| value.clone().into_text();
    let count = |value: &Typed| value.cast(Type::BigInt);
    let text = as_text(first);
    let (sql, unicode) = (&text.sql, text.ty.is_unicode());
    let no_longer = |sql: String| Typed::new(sql, Type::text(unicode, text.ty.length()));
    // A result that can outgrow its argument is cut at the longest type, unless that was (max).
    let longer = |sql: String, unicode: bool| {
        let ty = Type::text(unicode, text.ty.length().map(|_| longest(unicode)));
        Typed::new(Typed::new(sql, Type::text(unicode, None)).cast(ty), ty)
    };
    Some(match (name, rest) {
        ("LEN", []) => Typed::new(format!("t_length(rtrim({sql}))"), position_type(&text)),
        ("LTRIM" | "RTRIM" | "TRIM", []) => no_longer(format!("{name}({sql})")),
        ("UPPER" | "LOWER", []) => no_longer(format!("t_{name}({sql})")),
        ("LEFT", [length]) => no_longer(format!("t_substring({sql}, 1, {})", count(length))),
        ("RIGHT", [length]) => no_longer(format!("t_right({sql}, {})", count(length))),
        ("SUBSTRING", [start, length]) => no_longer(format!(
            "t_substring({sql}, {}, {})",
            count(start),
            count(length)
        )),
        ("REPLICATE", [times]) => longer(format!("t_replicate({sql}, {})", count(times)), unicode),
        ("SPACE", []) => longer(format!("t_replicate(' ', {})", count(first)), false),
        ("REPLACE", [old, new]) => {
            let unicode = arguments.iter().any(|value| value.ty.is_unicode());
            longer(
                format!(
                    "t_replace({sql}, {}, {})",
                    as_text(old).sql,
                    as_text(new).sql
                ),
                unicode,
            )
        }
        ("CHARINDEX", [within] | [within, _]) => {
            let start = rest.get(1).map_or("1".to_owned(), count);
            Typed::new(
                format!("t_charindex({sql}, {}, {start})", as_text(within).sql),
                position_type(within),
            )
        }
        ("CONCAT", [_, ..]) => {
            let texts = arguments
                .iter()
                .map(as_text)
                .map(|text| Typed::new(format!("ifnull({}, '')", text.sql), text.ty));
            concatenate(&texts.collect::<Vec<_>>())
        }
        ("CHAR" | "NCHAR", []) => Typed::new(
            format!(
                "t_character({}, {})",
                count(first),
                u8::from(name == "NCHAR")
            ),
            Type::text(name == "NCHAR", Some(1)),
        ),
        _ => return None,
    })
}

/// The type of a length of, or a position in, `value`.
fn position_type(value: &Typed) -> Type {
    if value.ty.length().is_some() {
        Type::Int
    } else {
        Type::BigInt
    }
}
