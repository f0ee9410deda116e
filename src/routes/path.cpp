#include "routes/path.hpp"

#include <algorithm>
#include <utility>

#include "routes/text.hpp"

namespace weir::routes {
namespace {

std::string_view take_segment(std::string_view& path) {
  std::string_view segment = take_until(path, '/');
  return take_until(segment, ';');
}

}  // namespace

Path Path::decoded_first(std::string_view encoded) {
  std::string decoded = percent_decoded(encoded);
  std::ranges::replace(decoded, '\\', '/');
  Path path;
  path.segments_.reserve(8);
  for (std::string_view rest = decoded; !rest.empty();) path.add(std::string(take_segment(rest)));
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
  if (segment == "..") {
    climbed_ = true;
    if (!segments_.empty()) segments_.pop_back();
  } else if (!segment.empty() && segment != ".") {
    segments_.push_back(std::move(segment));
  }
}

std::string Path::text() const {
  std::string text;
  for (const std::string& segment : segments_) text.append("/").append(segment);
  return text.empty() ? "/" : text;
}

}  // namespace weir::routes
