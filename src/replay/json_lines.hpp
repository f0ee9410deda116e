#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <optional>
#include <string_view>
#include <vector>

#include "replay/event.hpp"
#include "wire/json_reader.hpp"

namespace weir::replay {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;

/// Seconds since the epoch, such as 1.5 or 1e-05, to the nearest microsecond. Throws BadRequest.
Time parse_time(std::string_view seconds);

/// One JSON object a line. It ends early if the stream goes bad.
class JsonLinesReader final : public Reader {
 public:
  explicit JsonLinesReader(std::istream& input) : input_(input), buffer_(max_line_bytes + 1) {}

  std::optional<Event> next() override;

 private:
  Event parse(std::string_view line);

  std::istream& input_;
  std::vector<char> buffer_;
  wire::JsonReader json_;
  std::int64_t line_ = 0;
};

}  // namespace weir::replay
