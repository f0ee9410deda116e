#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "routes/path.hpp"
#include "text/glob_index.hpp"

namespace weir::routes {

struct Route;

/// Passes over the routes that cannot match a path and a host, so that a thousand cost little more than one.
class RouteIndex {
 public:
  explicit RouteIndex(std::span<const Route> routes);

  /// Whether any route asks for a method, or for a host.
  [[nodiscard]] bool needs_method() const { return needs_method_; }
  [[nodiscard]] bool needs_host() const { return needs_host_; }

  /// The place of the first route for which `matches` holds. Later routes may be tried before it.
  template <class Matches>
  [[nodiscard]] std::optional<std::size_t> first(const Path& path, std::string_view host,
                                                 const Matches& matches) const {
    return globs_.first([&](int field) { return text_of(field, path, host); }, matches);
  }

 private:
  static std::string_view text_of(int field, const Path& path, std::string_view host);

  detail::GlobIndex globs_;
  bool needs_method_ = false;
  bool needs_host_ = false;
};

}  // namespace weir::routes
