"""Rewrites a generated program so that it means the same, and no compiler can tell which way a branch goes."""

import ast

# True, but known only when the program runs.
YES = "(m.size > 0)"


def expression(text):
    return ast.parse(text, mode="eval").body


def hidden(test):
    return f"(bool({ast.unparse(test)}) == {YES})"


class Hider(ast.NodeTransformer):
    def visit_If(self, node):
        self.generic_visit(node)
        node.test = expression(hidden(node.test))
        return node

    visit_IfExp = visit_While = visit_If

    def visit_BoolOp(self, node):
        *firsts, result = self.generic_visit(node).values
        for first in reversed(firsts):
            sides = (result, first) if isinstance(node.op, ast.And) else (first, result)
            result = ast.IfExp(expression(hidden(first)), *sides)
        return result

    def visit_Call(self, node):
        self.generic_visit(node)
        if getattr(node.func, "id", None) == "range":
            node.args[0] = ast.BinOp(node.args[0], ast.Mult(), expression(YES))
        return node


def with_opaque_branches(source):
    return ast.unparse(Hider().visit(ast.parse(source))) + "\n"
