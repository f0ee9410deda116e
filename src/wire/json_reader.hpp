#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "wire/field.hpp"

namespace weir::wire {

/// A message about one item of an array.
std::string about_item(std::size_t index, std::string_view cause);

/// Turns JSON into fields. It reuses its buffers, so a result lasts until the next call, and once they have grown
/// it allocates nothing. Numbers and booleans keep their text, and null is absent. Throws BadRequest.
class JsonReader {
 public:
  JsonReader();
  JsonReader(const JsonReader&) = delete;
  JsonReader& operator=(const JsonReader&) = delete;
  ~JsonReader();

  Fields read_object(std::string_view json);
  /// An array of objects. Throws TooLarge past `max_items`.
  std::span<const Fields> read_array(std::string_view json, std::size_t max_items);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace weir::wire
