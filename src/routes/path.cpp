#include "routes/path.hpp"

#include <algorithm>
#include <utility>

#include "routes/text.hpp"

namespace weir::routes {
namespace {

std::string_view take_segment(std::string_view& path) {
  std::size_t size = 0;
  while (size < path.size() && path[size] != '/' && path[size] != ';') ++size;
  const std::string_view segment = path.substr(0, size);
  path.remove_prefix(size);
  if (path.starts_with('/')) {
    path.remove_prefix(1);
  } else {
    take_until(path, '/');
  }
  return segment;
}

}  // namespace

[[gnu::flatten]] Path Path::decoded_first(std::string_view encoded) {
  std::string decoded;
  std::string_view rest = encoded;
  if (has_escapes(encoded)) {
    decoded = percent_decoded(encoded);
    std::ranges::replace(decoded, '\\', '/');
    rest = decoded;
  }
  Path path;
  path.segments_.reserve(8);
  while (!rest.empty()) {
    if (const std::string_view segment = take_segment(rest); !segment.empty()) path.add(std::string(segment));
  }
  return path;
}

Path Path::split_first(std::string_view encoded) {
  Path path;
  while (!encoded.empty()) path.add(percent_decoded(take_segment(encoded)));
  return path;
}

Path Path::unresolved(std::string_view encoded) {
  Path path;
  while (!encoded.empty()) {
    std::string segment = percent_decoded(take_segment(encoded));
    if (!segment.empty() && segment != ".") path.segments_.push_back(std::move(segment));
  }
  return path;
}

void Path::add(std::string segment) {
  const std::string_view text = segment;
  if (text == "..") {
    climbed_ = true;
    if (!segments_.empty()) segments_.pop_back();
  } else if (!text.empty() && text != ".") {
    segments_.push_back(std::move(segment));
  }
}

std::string Path::text() const {
  std::string text;
  for (const std::string& segment : segments_) text.append("/").append(segment);
  return text.empty() ? "/" : text;
}

}  // namespace weir::routes
