#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "wire/answer.hpp"

namespace weir::server::admin {

/// Writes one JSON object. Inside an array, names are empty.
class Json {
 public:
  Json& add(std::string_view name, std::string_view text) {
    wire::append_string(member(name), text);
    return *this;
  }
  template <std::integral Number>
  Json& add(std::string_view name, Number number) {
    if constexpr (std::same_as<Number, bool>) {
      member(name) += number ? "true" : "false";
    } else {
      wire::append_number(member(name), static_cast<std::int64_t>(number));
    }
    return *this;
  }
  Json& add(std::string_view name, double number) {
    member(name) += std::to_string(number);
    return *this;
  }
  Json& add_all(std::string_view name, const auto& values) {
    array(name);
    for (const auto& value : values) add({}, value);
    return end();
  }

  Json& object(std::string_view name = {}) { return open(name, '{', '}'); }
  Json& array(std::string_view name) { return open(name, '[', ']'); }
  Json& end() {
    text_ += closers_.back();
    closers_.pop_back();
    return *this;
  }

  /// Ends all that is open.
  std::string finish() {
    while (!closers_.empty()) end();
    return std::move(text_);
  }

 private:
  std::string& member(std::string_view name) {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
    if (closers_.back() == ']') return text_;
    wire::append_string(text_, name);
    return text_ += ':';
  }
  Json& open(std::string_view name, char opener, char closer) {
    member(name) += opener;
    closers_ += closer;
    return *this;
  }

  std::string text_ = "{";
  std::string closers_ = "}";
};

}  // namespace weir::server::admin
