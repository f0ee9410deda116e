#include "web/files.hpp"

#include <algorithm>
#include <array>

namespace weir::web {
namespace {

using namespace std::string_view_literals;

struct File {
  std::string_view name;
  std::string_view text;
};

constexpr auto files = std::to_array<File>({
#include "web_files.inc"
});

}  // namespace

std::string_view file(std::string_view name) {
  const auto* found = std::ranges::find(files, name, &File::name);
  return found == files.end() ? std::string_view{} : found->text;
}

}  // namespace weir::web
