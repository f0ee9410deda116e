// weir's own events, one JSON object a line.

#include <algorithm>
#include <array>
#include <numeric>

#include "replay/input/epoch.hpp"
#include "replay/input/syntax.hpp"
#include "wire/json_reader.hpp"

namespace weir::replay {
namespace {

constexpr auto word_numbers = [] {
  std::array<char, wire::word_names.size()> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

class Events final : public Syntax {
 public:
  explicit Events(const TimeOptions& times) : times_(times) {}

  [[nodiscard]] Format format() const override { return Format::events; }
  [[nodiscard]] Presence presence(std::string_view /*column*/) const override { return Presence::never; }
  void add_column(std::string_view /*column*/) override {}

  bool read(Lines& lines, Time& at, std::vector<std::string_view>& parts) override {
    const wire::Fields fields = json_.read_object(lines.text());
    const auto time = std::ranges::find(fields, wire::Word::at, &wire::Field::word);
    if (time == fields.end()) throw BadRequest("an event needs \"at\", its time in seconds");
    const bool dated = time->value.find(':') != std::string_view::npos;
    at = dated ? times_.read(time->value) : parse_seconds(time->value);
    parts.clear();
    for (const auto& [word, member, value] : fields) {
      if (word == wire::Word::at) continue;
      parts.emplace_back(&word_numbers[static_cast<std::size_t>(word)], 1);
      parts.push_back(member);
      parts.push_back(value);
    }
    return true;
  }

 private:
  wire::JsonReader json_;
  TimeReader times_;
};

}  // namespace

std::unique_ptr<Syntax> event_syntax(const TimeOptions& times) { return std::make_unique<Events>(times); }

}  // namespace weir::replay
