#include "wire/json_reader.hpp"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "text/words.hpp"
#include "weir/bounds.hpp"
#include "weir/error.hpp"

namespace weir::wire {
namespace {

namespace json = boost::json;
using detail::quote;
using ErrorCode = boost::system::error_code;

using detail::byte_order_mark;

bool has_members(Word word) { return word == Word::attrs || word == Word::costs; }

/// Accepts only the shape of an operation, so nothing nests deeper than a batch, an item and its `attrs`.
class Collector {
 public:
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  /// `max_items` is zero for a lone object.
  void begin(std::size_t json_size, std::size_t max_items) {
    // Decoded text is never longer than its JSON, so it never moves and views of it stay valid.
    if (text_.size() < json_size) text_.resize(json_size);
    text_begin_ = text_end_ = text_.data();
    fields_.clear();
    item_ends_.clear();
    max_items_ = max_items;
    place_ = max_items == 0 ? Place::before_item : Place::before_array;
  }

  std::span<const Fields> items() {
    items_.clear();
    std::size_t first = 0;
    for (const std::size_t end : item_ends_) {
      items_.push_back(Fields(fields_).subspan(first, end - first));
      first = end;
    }
    return items_;
  }

  bool on_array_begin(ErrorCode& /*error*/) {
    if (place_ != Place::before_array) misplaced("an array");
    place_ = Place::before_item;
    return true;
  }

  bool on_object_begin(ErrorCode& /*error*/) {
    if (place_ == Place::before_item) {
      if (max_items_ != 0 && item_ends_.size() == max_items_) {
        throw TooLarge("a batch holds at most " + std::to_string(max_items_) + " items");
      }
      place_ = Place::in_item;
      seen_ = 0;
    } else if (place_ == Place::in_item && has_members(word_)) {
      place_ = Place::in_members;
      members_ = 0;
    } else {
      misplaced("an object");
    }
    return true;
  }

  bool on_object_end(std::size_t /*size*/, ErrorCode& /*error*/) {
    if (place_ == Place::in_item) item_ends_.push_back(fields_.size());
    place_ = place_ == Place::in_item ? Place::before_item : Place::in_item;
    return true;
  }

  bool on_key(json::string_view last, std::size_t /*size*/, ErrorCode& /*error*/) {
    const std::string_view key = finish_text(last);
    if (place_ == Place::in_members) {
      const std::size_t most = word_ == Word::attrs ? bounds::max_attributes : bounds::max_limits;
      if (++members_ > most) fail<TooLarge>(word() + " has more than " + std::to_string(most) + " members");
      member_ = key;
      return true;
    }
    const auto known = find_name<Word>(key, word_names);
    if (!known) {
      fail("unknown field " + quote(key) + " (attributes go inside \"attrs\")" +
           detail::did_you_mean(key, word_names));
    }
    word_ = *known;
    member_ = {};
    const unsigned bit = 1U << static_cast<unsigned>(word_);
    if ((seen_ & bit) != 0) fail(word() + " is given twice");
    seen_ |= bit;
    return true;
  }

  bool on_string(json::string_view last, std::size_t /*size*/, ErrorCode& /*error*/) {
    return value(finish_text(last), "a string");
  }
  bool on_int64(std::int64_t /*number*/, json::string_view last, ErrorCode& /*error*/) { return number(last); }
  bool on_uint64(std::uint64_t /*number*/, json::string_view last, ErrorCode& /*error*/) { return number(last); }
  bool on_double(double /*number*/, json::string_view last, ErrorCode& /*error*/) {
    const std::string_view text = finish_text(last);
    // 1.0, 1.00 and 1e0 would be three keys.
    if (place_ == Place::in_members && word_ == Word::attrs &&
        text.find_first_of(".eE") != std::string_view::npos) {
      misplaced("a number with a fraction or an exponent");
    }
    return value(text, "a number");
  }
  bool on_bool(bool truth, ErrorCode& /*error*/) { return value(truth ? "true" : "false", "a boolean"); }
  bool on_null(ErrorCode& /*error*/) {
    if (place_ < Place::in_item) misplaced("null");
    return true;
  }

  bool on_key_part(json::string_view part, std::size_t /*size*/, ErrorCode& /*error*/) { return keep(part); }
  bool on_string_part(json::string_view part, std::size_t /*size*/, ErrorCode& /*error*/) { return keep(part); }
  bool on_number_part(json::string_view part, ErrorCode& /*error*/) { return keep(part); }

  static bool on_document_begin(ErrorCode& /*error*/) { return true; }
  static bool on_document_end(ErrorCode& /*error*/) { return true; }
  static bool on_array_end(std::size_t /*size*/, ErrorCode& /*error*/) { return true; }
  static bool on_comment_part(json::string_view /*part*/, ErrorCode& /*error*/) { return true; }
  static bool on_comment(json::string_view /*last*/, ErrorCode& /*error*/) { return true; }

 private:
  enum class Place : std::uint8_t { before_array, before_item, in_item, in_members };

  bool keep(json::string_view part) {
    text_end_ = std::copy(part.begin(), part.end(), text_end_);
    return true;
  }

  std::string_view finish_text(json::string_view last) {
    keep(last);
    return {std::exchange(text_begin_, text_end_), text_end_};
  }

  bool number(json::string_view last) { return value(finish_text(last), "a number"); }

  bool value(std::string_view text, std::string_view kind) {
    if (place_ != (has_members(word_) ? Place::in_members : Place::in_item)) misplaced(kind);
    fields_.push_back({word_, member_, text});
    return true;
  }

  [[nodiscard]] std::string word() const { return quote(to_string(word_)); }

  [[nodiscard]] std::string expectation() const {
    if (place_ == Place::before_array) return "expected a JSON array";
    if (place_ == Place::before_item) return "expected a JSON object";
    if (place_ == Place::in_item)
      return word() + (has_members(word_) ? " must be an object" : " must be one value");
    if (word_ == Word::costs) return "the cost of " + quote(member_) + " must be a whole number";
    return "attribute " + quote(member_) + " must be a string, an integer or a boolean";
  }

  [[noreturn]] void misplaced(std::string_view kind) const { fail(expectation() + ", not " + std::string(kind)); }

  template <class Failure = BadRequest>
  [[noreturn]] void fail(const std::string& cause) const {
    const bool in_array = max_items_ != 0 && place_ != Place::before_array;
    throw Failure(in_array ? about_item(item_ends_.size(), cause) : cause);
  }

  std::vector<char> text_;
  char* text_begin_ = nullptr;
  char* text_end_ = nullptr;
  std::vector<Field> fields_;
  std::vector<std::size_t> item_ends_;
  std::vector<Fields> items_;
  std::size_t max_items_ = 0;
  Place place_ = Place::before_item;
  Word word_ = Word::policy;
  unsigned seen_ = 0;
  std::string_view member_;
  std::size_t members_ = 0;
};

}  // namespace

std::string about_item(std::size_t index, std::string_view cause) {
  return "item [" + std::to_string(index) + "]: " + std::string(cause);
}

struct JsonReader::Parser {
  std::span<const Fields> read(std::string_view text, std::size_t max_items) {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    sax.reset();
    sax.handler().begin(text.size(), max_items);
    ErrorCode error;
    const std::size_t used = sax.write_some(false, text.data(), text.size(), error);
    if (!error && used < text.size()) error = json::error::extra_data;
    if (error) throw BadRequest("invalid JSON at byte " + std::to_string(used) + ": " + error.message());
    return sax.handler().items();
  }

  json::basic_parser<Collector> sax{json::parse_options{}};
};

JsonReader::JsonReader() : parser_(std::make_unique<Parser>()) {}
JsonReader::~JsonReader() = default;

Fields JsonReader::read_object(std::string_view json) { return parser_->read(json, 0).front(); }

std::span<const Fields> JsonReader::read_array(std::string_view json, std::size_t max_items) {
  return parser_->read(json, max_items);
}

}  // namespace weir::wire
