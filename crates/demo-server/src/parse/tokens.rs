//! Narrows `sqlparser`, which reads many dialects, to the T-SQL that is translated here.

use sqlparser::dialect::MsSqlDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::too_deep;
use crate::message::{Message, Result};

const MAX_BYTES: usize = 4 << 20;
const MAX_TOKENS: usize = 500_000;
/// A chain of operators is a tree as deep as it is long, and dropping a tree recurses.
const MAX_CHAIN: usize = 2_000;

/// Every other word is made a plain name. So the parser never fills in a clause of another
/// dialect that the translation would pass over, and a column may be called `value` or `start`.
#[rustfmt::skip]
const KEYWORDS: &[Keyword] = {
    use Keyword::*;
    &[
        ALL, AND, ANY, APPLY, AS, ASC, BETWEEN, BY, CASE, CAST, CONVERT, CREATE, CROSS, CURRENT,
        DECLARE, DELETE, DESC, DISTINCT, DROP, ELSE, END, ESCAPE, EXCEPT, EXISTS, FETCH, FIRST,
        FOLLOWING, FROM, FULL, GROUP, HAVING, IF, IN, INNER, INSERT, INTERSECT, INTO, IS, JOIN,
        LEFT, LIKE, NEXT, NOT, NULL, OFFSET, ON, ONLY, OR, ORDER, OUTER, OVER, PARTITION, PERCENT,
        PRECEDING, PRINT, RAISERROR, RANGE, RETURN, RIGHT, ROW, ROWS, SELECT, SET, SOME, THEN,
        THROW, TIES, TOP, TRUNCATE, UNBOUNDED, UNION, UPDATE, VALUES, WHEN,
        WHERE, WHILE, WITH, WITHIN,
    ]
};

/// Reserved words that the parser would take for the alias of whatever comes before them.
const ENDS_A_QUERY: &[&str] = &[
    "BEGIN", "BREAK", "COMMIT", "CONTINUE", "ROLLBACK", "USE", "WAITFOR",
];

/// Reserved words of T-SQL features that are missing here.
#[rustfmt::skip]
const MISSING: &[&str] = &[
    "ALTER", "BACKUP", "BULK", "CHECK", "COLLATE", "CURRENT_USER", "CURSOR", "DBCC", "DENY", "EXEC",
    "EXECUTE", "FOR", "FOREIGN", "GOTO", "GRANT", "INDEX", "KILL", "MERGE", "OPENROWSET", "OPTION",
    "PIVOT", "REFERENCES", "RESTORE", "REVOKE", "SAVE", "SESSION_USER", "SHUTDOWN", "SYSTEM_USER",
    "TABLESAMPLE", "TRY_CAST", "TRY_CONVERT", "UNPIVOT",
];

pub(super) fn read(sql: &str) -> Result<Vec<TokenWithSpan>> {
    let too_long = || {
        Message::unsupported(format_args!(
            "a batch of more than {MAX_BYTES} bytes or {MAX_TOKENS} tokens"
        ))
    };
    if sql.len() > MAX_BYTES {
        return Err(too_long());
    }
    let raw = Tokenizer::new(&MsSqlDialect {}, sql)
        .tokenize_with_location()
        .map_err(|error| {
            let message = if error.message.contains("string literal") {
                Message::error(105, "Unclosed quotation mark after a character string.")
            } else {
                Message::error(102, format!("Incorrect syntax: {}.", error.message))
            };
            message.class(15).at(error.location.line as u32)
        })?;

    let mut tokens: Vec<TokenWithSpan> = Vec::new();
    let mut in_update = false;
    for TokenWithSpan { mut token, span } in raw {
        let line = span.start.line as u32;
        match &mut token {
            Token::Whitespace(_) => continue,
            Token::Word(word) => {
                // `a<@b` is read as PostgreSQL's operator `<@`.
                if let Some(last) = tokens
                    .last_mut()
                    .filter(|last| last.token == Token::ArrowAt)
                {
                    last.token = Token::Lt;
                    word.value.insert(0, '@');
                    word.keyword = Keyword::NoKeyword;
                }
                if word.value.chars().count() > 128 || word.value.contains('\0') {
                    return Err(Message::error(
                        103,
                        "An identifier is longer than 128 characters, or holds a NUL.",
                    )
                    .class(15)
                    .at(line));
                }
                let is = |name: &&str| {
                    word.quote_style.is_none() && word.value.eq_ignore_ascii_case(name)
                };
                if let Some(feature) = MISSING.iter().find(|name| is(name)) {
                    return Err(Message::unsupported(feature).at(line));
                }
                if ENDS_A_QUERY.iter().any(is) || (word.keyword == Keyword::SET && !in_update) {
                    tokens.push(TokenWithSpan::new(Token::SemiColon, span));
                }
                match word.keyword {
                    Keyword::UPDATE => in_update = true,
                    Keyword::SET => in_update = false,
                    keyword if !KEYWORDS.contains(&keyword) => word.keyword = Keyword::NoKeyword,
                    _ => {}
                }
            }
            Token::Ampersand | Token::Pipe | Token::Caret | Token::CaretAt | Token::Tilde => {
                return Err(Message::unsupported("bitwise operators").at(line));
            }
            Token::DoubleEq | Token::DoubleColon | Token::Colon | Token::LBrace => {
                return Err(Message::syntax(token).at(line));
            }
            _ => {}
        }
        if tokens.len() >= MAX_TOKENS {
            return Err(too_long());
        }
        tokens.push(TokenWithSpan::new(token, span));
    }
    check_chains(&tokens)?;
    Ok(tokens)
}

fn check_chains(tokens: &[TokenWithSpan]) -> Result<()> {
    /// The operators so far within one pair of parentheses.
    #[derive(Default)]
    struct Level {
        of_values: usize,
        of_sets: usize,
    }
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for token in tokens {
        match &token.token {
            Token::LParen => outer.push(std::mem::take(&mut level)),
            Token::RParen => level = outer.pop().unwrap_or_default(),
            Token::SemiColon => level = Level::default(),
            Token::Comma => level.of_values = 0,
            Token::Word(word) => match word.keyword {
                Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT => level.of_sets += 1,
                Keyword::SELECT
                | Keyword::INSERT
                | Keyword::UPDATE
                | Keyword::DELETE
                | Keyword::PRINT
                | Keyword::IF => level.of_values = 0,
                Keyword::AND
                | Keyword::OR
                | Keyword::IS
                | Keyword::IN
                | Keyword::LIKE
                | Keyword::NOT => level.of_values += 1,
                _ => {}
            },
            Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::NationalStringLiteral(_)
            | Token::Period => {}
            _ => level.of_values += 1,
        }
        if level.of_values.max(level.of_sets) > MAX_CHAIN || outer.len() > super::MAX_NESTING {
            return Err(too_deep().at(token.span.start.line as u32));
        }
    }
    Ok(())
}
