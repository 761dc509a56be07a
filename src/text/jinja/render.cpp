#include "text/jinja/render.h"

#include <span>

#include "core/format.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"
#include "text/jinja/syntax.h"
#include "text/time_limit.h"

namespace weft::text::jinja {
namespace {

using Kind = Node::Kind;

constexpr int64_t most_steps = 5'000'000;
constexpr std::string_view too_slow = "it runs for too long";
constexpr int deepest_call = 400;

struct Scope {
  Value find(const std::string& name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->parent) {
      if (const Value* value = jinja::find(scope->variables, name)) return *value;
    }
    return Value::undefined(name);
  }

  const Scope* parent = nullptr;
  Dict variables = {};
};

enum class Flow : uint8_t { onward, next_turn, leave_loop };

struct Output {
  void append(const std::string& part) {
    check_size(text.size() + part.size());
    claim.add(part.size());
    text += part;
  }

  std::string text;
  Claim claim;
};

/// The `loop` variable.
Value loop_state(const List& items, size_t position) {
  const auto index = static_cast<int64_t>(position);
  const int64_t left = std::ssize(items) - index;
  return Dict{{"index0", index},
              {"index", index + 1},
              {"first", index == 0},
              {"last", left == 1},
              {"length", index + left},
              {"revindex", left},
              {"revindex0", left - 1},
              {"previtem", index == 0 ? Value() : items[position - 1]},
              {"nextitem", left == 1 ? Value() : items[position + 1]}};
}

class Renderer {
 public:
  explicit Renderer(const Dict& variables) : globals_{.variables = global_functions()} {
    for (const auto& [name, value] : variables) assign(globals_.variables, name, value);
  }

  std::string render(const Node& root) try {
    return output_of(root, globals_);
  } catch (const ValueError& error) {
    fail<ValueError>("line {}: {}", line_, error.what());
  }

 private:
  /// Counts a step, and a level of depth for as long as it lives.
  class Visit {
   public:
    Visit(Renderer& renderer, const Node& node) : depth_(renderer.depth_) {
      renderer.line_ = node.line;
      if (++depth_ > deepest_call) fail<ValueError>("its macros call one another too deeply");
      if (++renderer.steps_ > most_steps) fail<ValueError>("{}", too_slow);
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { --depth_; }

   private:
    int& depth_;
  };

  std::string output_of(const Node& block, Scope& scope) {
    Output output;
    if (run(block, scope, output) != Flow::onward) fail<ValueError>("a jump is outside any loop");
    return std::move(output.text);
  }

  Flow run(const Node& node, Scope& scope, Output& output) {
    const Visit visit(*this, node);
    const auto& parts = node.children;
    switch (node.kind) {
      case Kind::block:
        for (const Node& statement : parts) {
          if (const Flow flow = run(statement, scope, output); flow != Flow::onward) return flow;
        }
        break;
      case Kind::branch:
        return run(parts[evaluate(parts[0], scope).truth() ? 1 : 2], scope, output);
      case Kind::loop: return run_loop(node, scope, output);
      case Kind::jump: return node.name == "break" ? Flow::leave_loop : Flow::next_turn;
      case Kind::set: bind(parts[0], evaluate(parts[1], scope), scope); break;
      case Kind::macro: define_macro(node, scope); break;
      default: output.append(to_text(evaluate(parts[0], scope)));
    }
    return Flow::onward;
  }

  /// Each turn has a scope of its own, so what it sets is gone by the next.
  Flow run_loop(const Node& node, const Scope& scope, Output& output) {
    const auto& parts = node.children;
    const auto turn_for = [&](const Value& item) {
      Scope turn{&scope};
      bind(parts[0], item, turn);
      return turn;
    };
    List items = evaluate(parts[1], scope).items();
    const Claim claim(items.size() * sizeof(Value));
    std::erase_if(items,
                  [&](const Value& item) { return !evaluate(parts[2], turn_for(item)).truth(); });
    for (size_t i = 0; i < items.size(); ++i) {
      Scope turn = turn_for(items[i]);
      assign(turn.variables, "loop", loop_state(items, i));
      if (run(parts[3], turn, output) == Flow::leave_loop) break;
    }
    Scope otherwise{&scope};
    return items.empty() ? run(parts[4], otherwise, output) : Flow::onward;
  }

  void bind(const Node& target, const Value& value, Scope& scope) {
    if (target.kind == Kind::variable) return assign(scope.variables, target.name, value);
    if (target.kind == Kind::attribute) {
      return evaluate(target.children[0], scope).set_attribute(target.name, value);
    }
    const List items = value.items();
    if (items.size() != target.children.size()) {
      fail<ValueError>("{} values do not fit {} names", items.size(), target.children.size());
    }
    for (size_t i = 0; i < items.size(); ++i) bind(target.children[i], items[i], scope);
  }

  /// Nothing can store a function, so it cannot outlive the scope that it sees.
  void define_macro(const Node& node, Scope& scope) {
    const auto call = [this, &node, &scope](const Arguments& arguments) {
      Scope inside{&scope};
      Parameters names;
      for (const Node& parameter : node.children[0].children) {
        const Value fallback = evaluate(parameter.children[0], inside);
        assign(inside.variables, parameter.name,
               arguments.get(names.size(), parameter.name, fallback));
        names.emplace_back(parameter.name);
      }
      arguments.allow(node.name, names);
      return evaluate(node.children[1], inside);
    };
    assign(scope.variables, node.name, Value::function(call));
  }

  Value evaluate(const Node& node, const Scope& scope) {
    const Visit visit(*this, node);
    const auto part = [&](size_t index) { return evaluate(node.children[index], scope); };
    switch (node.kind) {
      case Kind::constant: return node.value;
      case Kind::variable: return scope.find(node.name);
      case Kind::choice: return part(part(0).truth() ? 1 : 2);
      case Kind::logical: {
        const Value left = part(0);
        return left.truth() == (node.name == "or") ? left : part(1);
      }
      case Kind::comparison: return compare(node.children, scope);
      case Kind::capture: {
        Scope inside{&scope};
        return output_of(node.children[0], inside);
      }
      default: return combine(node, evaluate_all(node.children, scope));
    }
  }

  /// `a < b < c` means `a < b and b < c`.
  bool compare(std::span<const Node> chain, const Scope& scope) {
    Value left = evaluate(chain[0], scope);
    for (const Node& link : chain.subspan(1)) {
      Value right = evaluate(link.children[0], scope);
      if (!apply_operator(link.name, left, right).truth()) return false;
      left = std::move(right);
    }
    return true;
  }

  Arguments evaluate_all(std::span<const Node> nodes, const Scope& scope) {
    Arguments values;
    for (const Node& node : nodes) {
      if (node.kind != Kind::keyword) {
        values.positional.push_back(evaluate(node, scope));
      } else if (const Value value = evaluate(node.children[0], scope); node.name != "**") {
        assign(values.named, node.name, value);
      } else {
        for (const auto& [name, item] : value.dict()) assign(values.named, name.string(), item);
      }
    }
    return values;
  }

  /// The value of a node that needs all its children's.
  static Value combine(const Node& node, Arguments arguments) {
    List& parts = arguments.positional;
    switch (node.kind) {
      case Kind::list: return std::move(parts);
      case Kind::tuple: return {std::move(parts), Type::tuple};
      case Kind::dict: return paired(parts);
      case Kind::attribute: return attribute(parts[0], node.name);
      case Kind::subscript: return subscript(parts[0], parts[1]);
      case Kind::slice: return slice(parts[0], parts[1], parts[2], parts[3]);
      case Kind::negation: return !parts[0].truth();
      case Kind::binary: return apply_operator(node.name, parts[0], parts[1]);
      default: break;
    }
    const Value subject = parts[0];
    parts.erase(parts.begin());
    if (node.kind == Kind::filter) return apply_filter(node.name, subject, arguments);
    if (node.kind == Kind::test) return apply_test(node.name, subject, arguments);
    return subject.call(arguments);
  }

  static Dict paired(const List& parts) {
    Dict entries;
    for (size_t i = 0; i < parts.size(); i += 2) assign(entries, parts[i], parts[i + 1]);
    return entries;
  }

  Scope globals_;
  TimeLimit time_limit_{too_slow};  // a step on large values is slow
  int64_t steps_ = 0;
  int depth_ = 0;
  int line_ = 0;
};

}  // namespace

std::string render(std::string_view source, const Dict& variables) {
  return Renderer(variables).render(parse(source));
}

}  // namespace weft::text::jinja
