// Any log of one JSON object a line. A nested field is a column such as `request.remote_ip`.

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "replay/input/column_names.hpp"
#include "replay/input/syntax.hpp"
#include "routes/text.hpp"
#include "wire/field.hpp"

namespace weir::replay {
namespace {

namespace json = boost::json;
using JsonError = boost::system::error_code;

/// Hands each value to `Receiver::take`, with its path. The items of an array share theirs.
template <class Receiver>
class Flattener {
 public:
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = 1024;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  explicit Flattener(Receiver& receiver) : receiver_(&receiver) {}

  bool on_document_begin(JsonError& /*error*/) {
    path_.clear();
    starts_.clear();
    partial_.clear();
    return true;
  }
  bool on_object_begin(JsonError& /*error*/) {
    if (!starts_.empty()) path_ += '.';
    starts_.push_back(path_.size());
    return true;
  }
  bool on_object_end(std::size_t /*size*/, JsonError& /*error*/) {
    path_.resize(std::max<std::size_t>(starts_.back(), 1) - 1);
    starts_.pop_back();
    return true;
  }
  bool on_key(json::string_view last, std::size_t /*size*/, JsonError& /*error*/) {
    path_.erase(starts_.back()).append(whole(last));
    partial_.clear();
    return true;
  }

  bool on_string(json::string_view last, std::size_t /*size*/, JsonError& /*error*/) { return value(last); }
  bool on_int64(std::int64_t /*number*/, json::string_view last, JsonError& /*error*/) { return value(last); }
  bool on_uint64(std::uint64_t /*number*/, json::string_view last, JsonError& /*error*/) { return value(last); }
  bool on_double(double /*number*/, json::string_view last, JsonError& /*error*/) { return value(last); }
  bool on_bool(bool truth, JsonError& /*error*/) { return value(truth ? "true" : "false"); }

  bool on_key_part(json::string_view part, std::size_t /*size*/, JsonError& /*error*/) { return keep(part); }
  bool on_string_part(json::string_view part, std::size_t /*size*/, JsonError& /*error*/) { return keep(part); }
  bool on_number_part(json::string_view part, JsonError& /*error*/) { return keep(part); }

  static bool on_null(JsonError& /*error*/) { return true; }
  static bool on_array_begin(JsonError& /*error*/) { return true; }
  static bool on_array_end(std::size_t /*size*/, JsonError& /*error*/) { return true; }
  static bool on_comment(json::string_view /*last*/, JsonError& /*error*/) { return true; }
  static bool on_comment_part(json::string_view /*part*/, JsonError& /*error*/) { return true; }
  static bool on_document_end(JsonError& /*error*/) { return true; }

 private:
  bool keep(std::string_view part) {
    partial_ += part;
    return true;
  }
  std::string_view whole(std::string_view last) { return partial_.empty() ? last : partial_.append(last); }
  bool value(std::string_view last) {
    receiver_->take(path_, whole(last));
    partial_.clear();
    return true;
  }

  Receiver* receiver_;
  std::string path_;
  std::vector<std::size_t> starts_;  ///< where the keys of each open object begin in the path
  std::string partial_;
};

class JsonLog final : public Syntax {
 public:
  JsonLog(std::string_view first_line, const TimeOptions& times) : times_(times) {
    parse(first_line);
    learning_ = false;
  }

  [[nodiscard]] const std::vector<std::string>& first_paths() const { return first_paths_; }

  [[nodiscard]] Format format() const override { return Format::json_log; }
  [[nodiscard]] Presence presence(std::string_view column) const override {
    const auto fits = [&](const std::string& path) { return rank_as(column, path) != no_fit; };
    return std::ranges::any_of(first_paths_, fits) ? Presence::yes : Presence::perhaps;
  }
  void add_column(std::string_view column) override { columns_.push_back({.name = std::string(column)}); }

  bool read(Lines& lines, Time& at, std::vector<std::string_view>& parts) override {
    for (Column& column : columns_) column.rank = no_fit;
    parse(lines.text());
    const auto value_of = [](const Column& column) {
      return column.rank == no_fit ? "" : std::string_view(column.value);
    };
    at = times_.read(value_of(columns_.front()));
    std::ranges::transform(std::span(columns_).subspan(1), parts.begin(), value_of);
    return true;
  }

  void take(const std::string& path, std::string_view value) {
    if (learning_) {
      first_paths_.push_back(path);
      return;
    }
    for (const auto& [index, rank] : fits_of(path)) {
      Column& column = columns_[index];
      if (rank >= column.rank || value.empty() || value == "-") continue;
      column.rank = rank;
      column.value = value;
    }
  }

 private:
  struct Column {
    std::string name{};
    int rank = no_fit;  ///< of the field that gave the value
    std::string value{};
  };
  using Fits = std::vector<std::pair<std::size_t, int>>;

  void parse(std::string_view line) {
    parser_.reset();
    JsonError error;
    const std::size_t used = parser_.write_some(false, line.data(), line.size(), error);
    if (error || used < line.size()) {
      throw BadRequest("invalid JSON at byte " + std::to_string(used) + ": " +
                       (error ? error.message() : "extra data"));
    }
  }

  /// The columns that a path could be, with its rank as each. It is remembered, as most lines have the same paths.
  const Fits& fits_of(const std::string& path) {
    auto& [known, fits] = remembered_[std::hash<std::string>{}(path) % remembered_.size()];
    if (known == path) return fits;
    known = path;
    fits.clear();
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const int rank = index == 0 ? rank_as_time(path) : rank_as(columns_[index].name, path);
      if (rank != no_fit) fits.emplace_back(index, rank);
    }
    return fits;
  }

  static json::parse_options lenient() {
    json::parse_options options;
    options.allow_invalid_utf8 = true;  // nginx passes on whatever a client sent
    return options;
  }

  TimeReader times_;
  bool learning_ = true;
  std::vector<std::string> first_paths_;
  std::vector<Column> columns_{1};  ///< the time, and then those asked for
  std::vector<std::pair<std::string, Fits>> remembered_{8192};
  json::basic_parser<Flattener<JsonLog>> parser_{lenient(), *this};
};

}  // namespace

std::unique_ptr<Syntax> json_syntax(std::string_view line, const TimeOptions& times,
                                    std::span<const std::string> attributes) {
  if (!routes::trimmed(line).starts_with('{')) return nullptr;
  auto log = std::make_unique<JsonLog>(line, times);
  const std::vector<std::string>& paths = log->first_paths();
  if (std::ranges::count(paths, "at") == 0) {
    if (std::ranges::any_of(paths, [](const std::string& path) { return rank_as_time(path) != no_fit; }))
      return log;
    throw BadRequest(R"(an event needs "at", its time in seconds, and a log "time" or "timestamp")");
  }
  // With `at`, a field that weir does not know is a slip in an event, unless the rules count by it.
  const auto is_attribute = [&](const std::string& path) {
    const auto fits = [&](const std::string& name) { return rank_as(name, path) != no_fit; };
    return !wire::find_name<wire::Word>(path, wire::word_names) && std::ranges::any_of(attributes, fits);
  };
  const bool has_attrs =
      std::ranges::any_of(paths, [](const std::string& path) { return path.starts_with("attrs."); });
  if (!has_attrs && std::ranges::any_of(paths, is_attribute)) return log;
  return event_syntax(times);
}

}  // namespace weir::replay
