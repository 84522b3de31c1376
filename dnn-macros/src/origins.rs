//! The spans and the tokens that the compiler knows only by their numbers.

use std::cell::RefCell;

use dnn_compiler::constants::Expression;
use dnn_compiler::error::{Error, Site};
use proc_macro2::{Span, TokenStream};

#[derive(Default)]
pub struct Origins {
    spans: RefCell<Vec<Span>>,
    expressions: RefCell<Vec<TokenStream>>,
}

impl Origins {
    pub fn site(&self, span: Span) -> Site {
        let mut spans = self.spans.borrow_mut();
        spans.push(span);
        Site(spans.len() - 1)
    }

    pub fn span(&self, site: Site) -> Span {
        self.spans.borrow()[site.0]
    }

    pub fn expression(&self, tokens: TokenStream) -> Expression {
        let mut expressions = self.expressions.borrow_mut();
        let expression = Expression { id: expressions.len(), text: tokens.to_string() };
        expressions.push(tokens);
        expression
    }

    pub fn tokens(&self, expression: &Expression) -> TokenStream {
        self.expressions.borrow()[expression.id].clone()
    }

    /// A `compile_error!` for each refusal.
    pub fn compile_errors(&self, error: &Error) -> Vec<TokenStream> {
        let refusals = error.refusals().iter();
        refusals
            .map(|(site, refusal)| syn::Error::new(self.span(*site), refusal).into_compile_error())
            .collect()
    }
}
