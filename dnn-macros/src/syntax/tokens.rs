//! A cursor over tokens. Unlike syn's, each of its errors has a help line.
//!
//! A *fragment*, such as an `$x:expr` from `macro_rules!`, arrives in an invisible group.
//! [`Tokens::peek`] opens that group, so only the code that parses expressions, which must stay in
//! one piece, has to know about fragments.

use std::collections::VecDeque;
use std::rc::Rc;

use dnn_compiler::constants::Expression;
use dnn_compiler::declaration::Located;
use dnn_compiler::error::{Error, Errors, Refusal, Site};
use dnn_compiler::text::quoted;
use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use syn::{Expr, Lit};

use crate::origins::Origins;

#[derive(Clone)]
pub struct Tokens {
    rest: VecDeque<TokenTree>,
    /// The last token taken, at which errors point when something is missing at the end.
    previous: Span,
    origins: Rc<Origins>,
}

impl Tokens {
    pub fn new(stream: TokenStream, origins: &Rc<Origins>) -> Self {
        Self {
            rest: stream.into_iter().collect(),
            previous: Span::call_site(),
            origins: Rc::clone(origins),
        }
    }

    /// A cursor over other tokens of the same call.
    fn over(&self, tokens: impl IntoIterator<Item = TokenTree>, previous: Span) -> Self {
        Self { rest: tokens.into_iter().collect(), previous, origins: Rc::clone(&self.origins) }
    }

    /// Records an expression, and gives the handle by which the compiler refers to it.
    pub fn constant(&self, expression: TokenStream) -> Expression {
        self.origins.expression(expression)
    }

    /// The tokens as a constant for the compiler.
    pub fn to_constant(&self) -> Expression {
        self.constant(self.clone().into_expression())
    }

    pub fn site_of(&self, ident: &Ident) -> Site {
        self.origins.site(ident.span())
    }

    /// The tokens as a Rust expression.
    pub fn into_expression(self) -> TokenStream {
        self.rest.into_iter().map(keep_precedence).collect()
    }

    pub fn peek(&mut self) -> Option<&TokenTree> {
        while self.at_fragment()
            && let Some(TokenTree::Group(fragment)) = self.advance()
        {
            let inner: Vec<_> = fragment.stream().into_iter().collect();
            inner.into_iter().rev().for_each(|token| self.rest.push_front(token));
        }
        self.rest.front()
    }

    /// A copy of the next few tokens, to try a parse on.
    pub fn lookahead(&self) -> Self {
        self.over(self.rest.iter().take(3).cloned(), self.previous)
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The span of the next token, or else of the last.
    fn span(&self) -> Span {
        self.rest.front().map_or(self.previous, TokenTree::span)
    }

    pub fn site(&self) -> Site {
        self.origins.site(self.span())
    }

    /// Takes the next token tree, which may be a whole fragment.
    pub fn advance(&mut self) -> Option<TokenTree> {
        self.previous = self.span();
        self.rest.pop_front()
    }

    pub fn at_fragment(&self) -> bool {
        let next = self.rest.front();
        matches!(next, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::None)
    }

    /// Takes a whole fragment, if one is next and does not start a path.
    pub fn fragment(&mut self) -> Option<Self> {
        let mut after = self.lookahead();
        let fragment = after.advance().filter(|_| self.at_fragment() && !after.at("::"))?;
        self.advance();
        Some(self.over([fragment], self.previous))
    }

    /// Takes the next token if `recognize` makes something of it.
    fn take<T>(&mut self, recognize: impl FnOnce(&TokenTree) -> Option<T>) -> Option<Located<T>> {
        let value = recognize(self.peek()?)?;
        let site = self.site();
        self.advance();
        Some(Located { value, site })
    }

    pub fn ident(&mut self) -> Option<Ident> {
        let ident = self.take(|token| match token {
            TokenTree::Ident(ident) => Some(ident.clone()),
            _ => None,
        });
        Some(ident?.value)
    }

    pub fn keyword(&mut self, word: &str) -> Option<Ident> {
        let found = matches!(self.peek()?, TokenTree::Ident(ident) if ident == word);
        if found { self.ident() } else { None }
    }

    /// Takes a `_`, which help lines leave for the user to fill in.
    pub fn blank(&mut self) -> Option<Site> {
        self.keyword("_").map(|blank| self.site_of(&blank))
    }

    fn literal<T>(&mut self, recognize: impl FnOnce(Lit) -> Option<T>) -> Option<Located<T>> {
        self.take(|token| match token {
            TokenTree::Literal(literal) => recognize(Lit::new(literal.clone())),
            _ => None,
        })
    }

    pub fn string(&mut self) -> Option<Located<String>> {
        self.literal(|literal| match literal {
            Lit::Str(text) => Some(text.value()),
            _ => None,
        })
    }

    pub fn expect_string(&mut self, what: &str, help: &str) -> Result<Located<String>, Error> {
        self.string().ok_or_else(|| self.expected(what, help))
    }

    /// A whole number. One that overflows becomes the largest, which is past every limit.
    pub fn integer(&mut self) -> Option<Located<usize>> {
        self.literal(|literal| match literal {
            Lit::Int(digits) if !digits.base10_digits().starts_with('-') => {
                let is_whole = !digits.suffix().starts_with('f');
                is_whole.then(|| digits.base10_parse().unwrap_or(usize::MAX))
            }
            _ => None,
        })
    }

    /// The number, if all that is left is one literal with or without a minus sign.
    pub fn as_number(&self) -> Option<f64> {
        let mut tokens = self.clone();
        tokens.peek();
        let sign = if tokens.eat("-") { -1.0 } else { 1.0 };
        let magnitude = tokens.literal(|literal| match literal {
            Lit::Int(digits) => digits.base10_parse::<f64>().ok(),
            Lit::Float(digits) => digits.base10_parse().ok(),
            _ => None,
        })?;
        tokens.is_empty().then_some(sign * magnitude.value)
    }

    pub fn group(&mut self, delimiter: Delimiter) -> Option<Located<Self>> {
        let Located { value: group, site } = self.take(|token| match token {
            TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.clone()),
            _ => None,
        })?;
        Some(Located { value: self.over(group.stream(), group.span()), site })
    }

    /// What stands between square brackets.
    pub fn expect_array(&mut self, help: &str) -> Result<Self, Error> {
        let array = self.group(Delimiter::Bracket);
        Ok(array.ok_or_else(|| self.expected("a list in square brackets", help))?.value)
    }

    /// The operator that comes next. An arrow is one operator: its `>` closes nothing.
    fn operator(&self) -> Option<String> {
        let TokenTree::Punct(first) = self.rest.front()? else { return None };
        let mut operator = first.to_string();
        if let (Spacing::Joint, Some(TokenTree::Punct(next))) = (first.spacing(), self.rest.get(1))
            && matches!((first.as_char(), next.as_char()), ('=' | '-', '>') | (':', ':'))
        {
            operator.push(next.as_char());
        }
        Some(operator)
    }

    pub fn at(&self, operator: &str) -> bool {
        self.operator().is_some_and(|next| next == operator)
    }

    pub fn at_last(&self, operator: &str) -> bool {
        self.rest.len() == operator.len() && self.at(operator)
    }

    pub fn eat(&mut self, operator: &str) -> bool {
        let found = self.at(operator);
        if found {
            (0..operator.len()).for_each(|_| drop(self.advance()));
        }
        found
    }

    /// Takes everything up to where `stop` holds. A path's generic arguments are never split.
    pub fn until(&mut self, stop: impl Fn(&Self) -> bool) -> Self {
        let mut taken = self.over([], self.previous);
        let (mut depth, mut in_path) = (0, false);
        while !self.is_empty() && (depth > 0 && !self.at(";") || !stop(self)) {
            let operator = self.operator().unwrap_or_default();
            match operator.as_str() {
                "<" if in_path || depth > 0 => depth += 1,
                ">" if depth > 0 => depth -= 1,
                _ => {}
            }
            in_path = operator == "::";
            (0..operator.len().max(1)).for_each(|_| taken.rest.extend(self.advance()));
        }
        taken
    }

    /// The parts between separators: one more than there are separators.
    pub fn split(mut self, separator: &str) -> Vec<Self> {
        let mut parts = vec![self.until(|next| next.at(separator))];
        while self.eat(separator) {
            parts.push(self.until(|next| next.at(separator)));
        }
        parts
    }

    /// The parts of a list with commas, which may also end in one.
    pub fn items(self) -> Vec<Self> {
        let mut items = self.split(",");
        items.pop_if(|last| last.is_empty());
        items
    }

    /// Parses each item of a list, and reports every item that is wrong.
    pub fn list<T>(
        self,
        mut parse: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut errors = Errors::default();
        let mut whole = |mut item: Self| {
            let value = parse(&mut item)?;
            item.end("`,`", "put a comma between the items of a list").map(|()| value)
        };
        let items = self.items().into_iter().filter_map(|item| errors.keep(whole(item))).collect();
        errors.finish().map(|()| items)
    }

    /// Fails if a token is left, where `expected` could have continued the input.
    pub fn end(&mut self, expected: &str, help: &str) -> Result<(), Error> {
        if self.peek().is_none() { Ok(()) } else { Err(self.expected(expected, help)) }
    }

    pub fn expected(&mut self, what: &str, help: &str) -> Error {
        let cause = match self.peek().map(TokenTree::to_string) {
            Some(token) => {
                format!("expected {what}, found {}", quoted(&self.operator().unwrap_or(token)))
            }
            None => format!("expected {what} after this"),
        };
        Refusal::new(cause, help).at(self.site())
    }
}

/// rustc ignores the invisible groups that a procedural macro returns, so `2 * $sum` would lose
/// its meaning without parentheses.
fn keep_precedence(token: TokenTree) -> TokenTree {
    let TokenTree::Group(group) = &token else { return token };
    let stream: TokenStream = group.stream().into_iter().map(keep_precedence).collect();
    let is_operation = group.delimiter() == Delimiter::None
        && matches!(
            syn::parse2(stream.clone()),
            Ok(Expr::Binary(_) | Expr::Cast(_) | Expr::Unary(_))
        );
    let mut rebuilt =
        Group::new(if is_operation { Delimiter::Parenthesis } else { group.delimiter() }, stream);
    // With the macro's own span, needless parentheses draw no `unused_parens` warning.
    rebuilt.set_span(if is_operation {
        Span::call_site().located_at(group.span())
    } else {
        group.span()
    });
    rebuilt.into()
}
