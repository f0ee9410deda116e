#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rules/document.hpp"
#include "weir/error.hpp"

namespace weir::rules {

using Words = std::span<const std::string_view>;

/// A value in a Document, with the key that led to it. Asking for a shape that it lacks throws Fault.
class Field {
 public:
  Field(std::string_view key, int line, const Value& node) : key_(key), line_(line), node_(&node) {}

  [[nodiscard]] std::string key() const { return std::string(key_); }
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] const Value& value() const { return *node_; }
  [[nodiscard]] bool is(Value::Kind kind) const { return node_->kind == kind; }

  [[nodiscard]] const std::string& text() const;
  /// Which of `words` the value is, in any letter case.
  [[nodiscard]] std::size_t choice(Words words) const;
  [[nodiscard]] bool truth() const;
  /// The items of a list. Anything else is a list of one, but for `a, b` without its brackets.
  [[nodiscard]] std::vector<Field> items() const;
  /// The entries of a map, in the file's order.
  [[nodiscard]] std::vector<Field> entries() const;
  [[nodiscard]] std::optional<Field> find(std::string_view key) const;
  /// Refuses any other key but x-*.
  void allow_keys(Words known) const;

  [[noreturn]] void fail(const std::string& cause) const { throw Fault(line_, cause); }

  /// Runs `work`, and blames this field for any weir::Error that it throws.
  template <class Work>
  auto blame(const Work& work) const {
    try {
      return work();
    } catch (const BadRequest& error) {
      fail(key() + ": " + error.what());
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  /// What `parser` makes of the text.
  template <class Parser>
  auto parse(const Parser& parser) const {
    return blame([&] { return parser(text()); });
  }

 private:
  void expect(Value::Kind kind, std::string_view shape) const;

  std::string_view key_;
  int line_;
  const Value* node_;
};

}  // namespace weir::rules
