#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/event.hpp"
#include "replay/input/lines.hpp"
#include "replay/input/times.hpp"

namespace weir::replay {

enum class Format : std::uint8_t { events, access_log, json_log, table };

/// Whether a recording has a column.
enum class Presence : std::uint8_t {
  never,
  perhaps,  ///< it has not been seen, but a later line may have it
  yes
};

/// How the lines of one format are read.
class Syntax {
 public:
  virtual ~Syntax() = default;

  [[nodiscard]] virtual Format format() const = 0;
  [[nodiscard]] virtual Presence presence(std::string_view column) const = 0;
  /// Makes `column` the next of each row's parts.
  virtual void add_column(std::string_view column) = 0;

  /// Reads the present line's time, and fills `parts`, which has a place for each column and is otherwise the
  /// syntax's to size. False if the line says nothing. Throws BadRequest.
  virtual bool read(Lines& lines, Time& at, std::vector<std::string_view>& parts) = 0;
};

// Each gives null unless `line` can be the first of its format.

std::unique_ptr<Syntax> access_log_syntax(std::string_view line, const TimeOptions& times);
/// Throws Unusable.
std::unique_ptr<Syntax> table_syntax(std::string_view line, const TimeOptions& times);
/// For weir's events or any other log. `attributes` are those that matter. Throws BadRequest for an object that
/// is neither.
std::unique_ptr<Syntax> json_syntax(std::string_view line, const TimeOptions& times,
                                    std::span<const std::string> attributes);

std::unique_ptr<Syntax> event_syntax(const TimeOptions& times);

}  // namespace weir::replay
