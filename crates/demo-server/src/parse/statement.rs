//! The statements of a batch.

use sqlparser::ast::{BinaryOperator, Expr, Ident};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{IsOptional, Parser};
use sqlparser::tokenizer::Token;

use super::{
    Action, Change, MAX_NESTING, MAX_STATEMENTS, ScriptReader, Setting, Statement, TableName,
    Write, parts, too_deep,
};
use crate::message::{Message, Result};
use crate::wire::request::TransactionStep;

/// Options that drivers set at login, with the one value that describes this server.
const FIXED_OPTIONS: &[(&str, bool)] = &[
    ("ANSI_NULLS", true),
    ("ANSI_NULL_DFLT_ON", true),
    ("ANSI_PADDING", true),
    ("ANSI_WARNINGS", true),
    ("ARITHABORT", true),
    ("CONCAT_NULL_YIELDS_NULL", true),
    ("CURSOR_CLOSE_ON_COMMIT", false),
    ("IMPLICIT_TRANSACTIONS", false),
    ("NUMERIC_ROUNDABORT", false),
    ("QUOTED_IDENTIFIER", true),
];

impl ScriptReader {
    pub(super) fn statement(&mut self) -> Result<()> {
        if self.nesting == MAX_NESTING {
            return Err(too_deep());
        }
        if self.script.statements.len() >= MAX_STATEMENTS {
            return Err(Message::unsupported(format_args!(
                "a batch of more than {MAX_STATEMENTS} statements"
            )));
        }
        self.more();
        let line = self.parser.peek_token_ref().span.start.line as u32;
        self.nesting += 1;
        if let Some(action) = self.action(line)? {
            self.push(line, action);
        }
        self.nesting -= 1;
        Ok(())
    }

    /// Adds a statement, and gives its place.
    pub(super) fn push(&mut self, line: u32, action: Action) -> usize {
        self.script.statements.push(Statement { line, action });
        self.script.statements.len() - 1
    }

    /// Aims the jump at `place` at whatever statement comes next.
    fn land(&mut self, place: usize) {
        let here = self.script.statements.len();
        if let Action::Jump(target) | Action::JumpUnless(_, target) =
            &mut self.script.statements[place].action
        {
            *target = here;
        }
    }

    /// Reads one statement. Gives `None` if it has pushed its own actions, or needs none.
    fn action(&mut self, line: u32) -> Result<Option<Action>> {
        let word = self.peek_word();
        if word == "SELECT" || word == "WITH" || self.at_parenthesis() {
            return Ok(Some(Action::Select(self.parser.parse_query()?)));
        }
        self.parser.advance_token();
        let write = |write: Write| Action::Write(Box::new(write));
        Ok(Some(match word.as_str() {
            "INSERT" => write(self.insert()?),
            "UPDATE" | "DELETE" => write(Write::Change(Box::new(self.change(word == "UPDATE")?))),
            "CREATE" => write(self.create_table()?),
            "TRUNCATE" => write(Write::Truncate(
                self.expect("TABLE").and_then(|()| self.table())?,
            )),
            "DROP" => return self.drop_tables(line).map(|()| None),
            "DECLARE" => return self.list(|reader| reader.declare(line)).map(|_| None),
            "SET" => return self.set(),
            "PRINT" => Action::Print(self.expr()?),
            "USE" => Action::Use(self.name()?),
            "RAISERROR" => self.raise_error()?,
            "THROW" => Action::Throw(self.parser.parse_comma_separated(Parser::parse_expr)?),
            "WAITFOR" if self.word("DELAY") => Action::Wait(self.expr()?),
            "WAITFOR" => return Err(Message::unsupported("any WAITFOR but WAITFOR DELAY")),
            "BEGIN" if self.word("TRY") => return Err(Message::unsupported("TRY and CATCH")),
            "BEGIN" if self.peek_word().starts_with("TRAN") => {
                Action::Transaction(TransactionStep::Begin(self.transaction_name()?))
            }
            "COMMIT" => {
                Action::Transaction(self.transaction_name().map(|_| TransactionStep::Commit)?)
            }
            "ROLLBACK" => Action::Transaction(TransactionStep::Rollback(self.transaction_name()?)),
            "BEGIN" => return self.block().map(|()| None),
            "IF" => return self.branch(line).map(|()| None),
            "WHILE" => return self.repeat(line).map(|()| None),
            "RETURN" => Action::Jump(usize::MAX),
            "BREAK" | "CONTINUE" => {
                let (start, breaks) = self
                    .loops
                    .last_mut()
                    .ok_or_else(|| Message::syntax(&word))?;
                if word == "BREAK" {
                    breaks.push(self.script.statements.len());
                }
                Action::Jump(*start)
            }
            _ => {
                self.parser.prev_token();
                return Err(self.unexpected());
            }
        }))
    }

    fn block(&mut self) -> Result<()> {
        while !(self.more() && self.word("END")) {
            self.statement()?;
        }
        Ok(())
    }

    fn branch(&mut self, line: u32) -> Result<()> {
        let condition = self.expr()?;
        let mut open = self.push(line, Action::JumpUnless(condition, 0));
        self.statement()?;
        if self.more() && self.word("ELSE") {
            let over_else = self.push(line, Action::Jump(0));
            self.land(std::mem::replace(&mut open, over_else));
            self.statement()?;
        }
        self.land(open);
        Ok(())
    }

    fn repeat(&mut self, line: u32) -> Result<()> {
        let condition = self.expr()?;
        let start = self.push(line, Action::JumpUnless(condition, 0));
        self.loops.push((start, vec![start]));
        self.statement()?;
        self.push(line, Action::Jump(start));
        for exit in self.loops.pop().unwrap_or_default().1 {
            self.land(exit);
        }
        Ok(())
    }

    fn transaction_name(&mut self) -> Result<String> {
        let may_have_name = self.word("TRANSACTION") || self.word("TRAN");
        self.word("WORK");
        match &self.parser.peek_token_ref().token {
            Token::Word(word) if may_have_name && word.keyword == Keyword::NoKeyword => self.name(),
            _ => Ok(String::new()),
        }
    }

    fn declare(&mut self, line: u32) -> Result<()> {
        let name = self.declaration()?;
        if self.parser.consume_token(&Token::Eq) {
            let value = self.expr()?;
            self.push(line, Action::Assign(name, value));
        }
        Ok(())
    }

    fn set(&mut self) -> Result<Option<Action>> {
        let option = self.peek_word();
        let name = self.name()?;
        if name.starts_with('@') {
            let value = self.assigned_value(Expr::Identifier(Ident::new(&name)))?;
            return Ok(Some(Action::Assign(name, Box::new(value))));
        }
        if option == "TRANSACTION" {
            self.expect("ISOLATION")?;
            self.expect("LEVEL")?;
            let weak = self.word("READ") && (self.word("COMMITTED") || self.word("UNCOMMITTED"));
            let strong = self.word("SERIALIZABLE")
                || self.word("SNAPSHOT")
                || (self.word("REPEATABLE") && self.word("READ"));
            return if weak == strong {
                Err(self.unexpected())
            } else {
                Ok(Some(Action::Set(Setting::Serializable, strong)))
            };
        }
        let value = self.parser.next_token().to_string().to_ascii_uppercase();
        let on = value == "ON";
        match option.as_str() {
            "TEXTSIZE" if value == i32::MAX.to_string() => Ok(None),
            _ if !on && value != "OFF" => {
                Err(Message::unsupported(format_args!("SET {option} {value}")))
            }
            "NOCOUNT" => Ok(Some(Action::Set(Setting::NoCount, on))),
            "XACT_ABORT" => Ok(Some(Action::Set(Setting::AbortOnError, on))),
            _ if FIXED_OPTIONS.contains(&(&option, on)) => Ok(None),
            _ => Err(Message::unsupported(format_args!("SET {option} {value}"))),
        }
    }

    /// Reads `= value`, or `+= value` and its like.
    fn assigned_value(&mut self, target: Expr) -> Result<Expr> {
        let op = match self.parser.next_token().token {
            Token::Eq => return Ok(self.parser.parse_expr()?),
            Token::Plus => BinaryOperator::Plus,
            Token::Minus => BinaryOperator::Minus,
            Token::Mul => BinaryOperator::Multiply,
            Token::Div => BinaryOperator::Divide,
            other => return Err(Message::syntax(other)),
        };
        self.parser.expect_token(&Token::Eq)?;
        Ok(Expr::BinaryOp {
            left: Box::new(target),
            op,
            right: self.expr()?,
        })
    }

    fn raise_error(&mut self) -> Result<Action> {
        let arguments = self.parenthesized(|reader| {
            Ok(reader.parser.parse_comma_separated(Parser::parse_expr)?)
        })?;
        if self.word("WITH") && !self.word("NOWAIT") {
            return Err(Message::unsupported("any option of RAISERROR but NOWAIT"));
        }
        Ok(Action::RaiseError(arguments))
    }

    /// The table that a statement changes.
    fn target(&mut self) -> Result<TableName> {
        let table = self.table()?;
        if self.peek_word() == "WITH" && self.parser.peek_nth_token_ref(1).token == Token::LParen {
            return Err(Message::unsupported("hints on the table that is changed"));
        }
        Ok(table)
    }

    fn refuse(&mut self, word: &str, feature: &str) -> Result<()> {
        if self.word(word) {
            return Err(Message::unsupported(feature));
        }
        Ok(())
    }

    fn insert(&mut self) -> Result<Write> {
        self.word("INTO");
        let table = self.target()?;
        let columns = self
            .parser
            .parse_parenthesized_column_list(IsOptional::Optional, false)?;
        self.refuse("OUTPUT", "the OUTPUT clause; use SCOPE_IDENTITY()")?;
        self.refuse("DEFAULT", "DEFAULT VALUES")?;
        Ok(Write::Insert {
            table,
            columns,
            source: self.parser.parse_query()?,
        })
    }

    fn change(&mut self, update: bool) -> Result<Change> {
        let top = if self.word("TOP") {
            Some(*self.parenthesized(Self::expr)?)
        } else {
            None
        };
        if !update {
            self.word("FROM");
        }
        let table = self.target()?;
        let mut assignments = Vec::new();
        if update {
            self.expect("SET")?;
            assignments = self.list(|reader| {
                let path = reader.parser.parse_object_name(false)?;
                let names = parts(&path);
                let value = reader.assigned_value(Expr::CompoundIdentifier(
                    names.iter().copied().map(Ident::new).collect(),
                ))?;
                Ok((names.last().copied().unwrap_or_default().to_owned(), value))
            })?;
        }
        self.refuse("OUTPUT", "the OUTPUT clause")?;
        let from = if self.word("FROM") {
            self.parser
                .parse_comma_separated(Parser::parse_table_and_joins)?
        } else {
            Vec::new()
        };
        let filter = if self.word("WHERE") {
            Some(self.parser.parse_expr()?)
        } else {
            None
        };
        Ok(Change {
            top,
            table,
            assignments,
            from,
            filter,
        })
    }
}
