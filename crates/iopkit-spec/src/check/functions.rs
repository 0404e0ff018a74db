//! Definitions of functions, and calls to them and to the built-in ones.

use std::sync::Arc;

use iopkit_ir::evaluator::{BUILTINS, Builtin, Expr, ReadSet, SharedBody};

use super::expression::{INVALID, Typed};
use super::scope::{Function, Scope};
use super::types::Type;
use super::{Checker, MAX_LISTED};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, Name};

impl Checker<'_> {
    /// Also returns the function's signature as text.
    pub fn function(&mut self, declared: &ast::Function, outer: &Scope) -> (String, Function) {
        let mut scope =
            Scope { hidden_lets: outer.role.map_or(0, |role| role.lets.entries.len()), ..outer.clone() };
        self.at_most(declared.parameters.len(), MAX_LISTED, ["function", "parameters"], declared.name.span);
        for parameter in declared.parameters.iter().take(MAX_LISTED) {
            scope = scope.with_local(&parameter.name, self.domain(&parameter.domain).of);
        }
        let result = self.type_expression(&declared.result).of;
        self.deepest = 0;
        let body = self.expect(&declared.body, &result, &scope);
        // These two are worked on where they are read, so a body that reads them is copied to each call.
        let reads = ReadSet::from_expr(&body);
        let body = if reads.role_variables || reads.in_capture {
            body
        } else {
            Expr::Body(SharedBody(Arc::new(body)))
        };
        let described: Vec<&str> = scope.locals.iter().map(|local| local.description.as_str()).collect();
        let signature = format!("fn {}({}) -> {result}", declared.name.text, described.join(", "));
        let parameters = scope.locals.into_iter().map(|local| local.meaning).collect();
        (signature, Function { parameters, result, body, depth: self.deepest })
    }

    pub fn call(&mut self, name: &Name, arguments: &[ast::Expr], scope: &Scope) -> Typed {
        let of_role = scope.role.and_then(|role| role.functions.find(name, &mut self.notes));
        let Some((_, function)) = of_role.or_else(|| self.functions.find(name, &mut self.notes)) else {
            return self.call_builtin(name, arguments, scope);
        };
        let function = function.clone();
        if arguments.len() != function.parameters.len() {
            let message = format!(
                "`{}` takes {} arguments, not {}",
                name.text,
                function.parameters.len(),
                arguments.len()
            );
            self.report(Diagnostic::error(name.span, message));
            return (INVALID.0, function.result);
        }
        if !self.admit(ReadSet::from_expr(&function.body).nodes, function.depth + arguments.len(), name.span)
        {
            return INVALID;
        }
        // Each argument is evaluated under the bindings of those before it.
        let mut scope = scope.clone();
        let mut values = Vec::new();
        for (argument, expected) in arguments.iter().zip(&function.parameters) {
            values.push(self.expect(argument, expected, &scope));
            scope = scope.with_local(&Name { text: "".into(), span: name.span }, Type::Any);
        }
        (
            values.into_iter().rfold(function.body, |body, value| Expr::Let(Box::new([value, body]))),
            function.result,
        )
    }

    fn call_builtin(&mut self, name: &Name, arguments: &[ast::Expr], scope: &Scope) -> Typed {
        let (values, types): (Vec<Expr>, Vec<Type>) =
            arguments.iter().map(|argument| self.expression(argument, scope)).unzip();
        let Some(&(_, builtin, signature)) = BUILTINS.iter().find(|(known, ..)| *known == name.text) else {
            let candidates = (BUILTINS.iter().map(|(known, ..)| *known))
                .chain(self.functions.names())
                .chain(scope.role.iter().flat_map(|role| role.functions.names()));
            let unknown = Diagnostic::error(name.span, format!("unknown function `{}`", name.text));
            self.notes.report_near(
                unknown.help("a function can be called only after its definition"),
                &name.text,
                candidates,
            );
            return INVALID;
        };
        let Some(result) = result_type(builtin, &types) else {
            let message = format!("`{}` cannot take `{}`", name.text, Type::Tuple(types));
            self.report(Diagnostic::error(name.span, message).help(format!("it is `{signature}`")));
            return INVALID;
        };
        (Expr::Builtin(builtin, values), result)
    }
}

fn result_type(builtin: Builtin, arguments: &[Type]) -> Option<Type> {
    let takes = |expected: &[Type], result: Type| {
        Type::Tuple(expected.to_vec()).unify(&Type::Tuple(arguments.to_vec())).map(|_| result)
    };
    let two_texts = [Type::Text, Type::Text];
    match (builtin, arguments) {
        (Builtin::All | Builtin::Any, _) => takes(&[Type::list(Type::Bool)], Type::Bool),
        (Builtin::StartsWith | Builtin::EndsWith, _) => takes(&two_texts, Type::Bool),
        (Builtin::Split | Builtin::Prefixes, _) => takes(&two_texts, Type::list(Type::Text)),
        (Builtin::Join, _) => takes(&[Type::list(Type::Text), Type::Text], Type::Text),
        (Builtin::Indices, _) => takes(&[Type::list(Type::Any)], Type::list(Type::Int)),
        (Builtin::Flatten, [parts]) => parts.element()?.element().map(Type::list),
        (Builtin::Surely, _) => takes(&[Type::Bool], Type::Bool),
        (Builtin::Matching, [filters, ..]) if !matches!(filters, Type::List(_) | Type::Tuple(_)) => {
            filters.element()?.unify(&Type::Text)?;
            takes(&[Type::Any, Type::Text, Type::list(Type::Text)], Type::list(Type::Text))
        }
        (Builtin::Int, _) => takes(&[Type::Text], Type::Int),
        (Builtin::Lower, _) => takes(&[Type::Text], Type::Text),
        (Builtin::Text, [_]) => Some(Type::Text),
        (Builtin::Len, [Type::Text]) => Some(Type::Int),
        (Builtin::Len, [collection]) => collection.element().map(|_| Type::Int),
        (Builtin::First | Builtin::Last | Builtin::Max | Builtin::Min, [collection]) => collection.element(),
        (Builtin::Max | Builtin::Min, [first, second]) => first.unify(second),
        (Builtin::Slice, [whole @ (Type::Text | Type::List(_) | Type::Any), ..]) => {
            takes(&[Type::Any, Type::Int, Type::Int], whole.clone())
        }
        _ => None,
    }
}
