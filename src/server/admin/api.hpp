#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "server/admin/editor.hpp"
#include "server/admin/fleet.hpp"
#include "server/admin/history.hpp"
#include "server/admin/hot_keys.hpp"
#include "server/http/reply.hpp"
#include "server/monitor.hpp"
#include "server/serve.hpp"
#include "server/storage.hpp"
#include "wire/call.hpp"

namespace weir::server::admin {

inline constexpr std::string_view api_prefix = "/api/";

/// The rest of the server, which must outlive the API.
struct Sources {
  Engine& engine;
  const Storage& storage;
  const RulesWatcher& rules;
  const Monitor& monitor;
  HotKeys& hot_keys;
  Editor::Impose impose;
};

/// What the dashboard reads and does, with no sockets. Thread-safe. It runs even with the admin listener off, since
/// a server takes published rules all the same.
class Api {
 public:
  struct Answer {
    http::Status status;
    std::string json;
  };

  Api(const ServeOptions& options, Sources sources);

  /// Whether answer() may block on Redis or a disk.
  static bool may_block(bool post, std::string_view path);
  /// `target` is a path under api_prefix, with its query.
  Answer answer(bool post, std::string_view target, std::string_view body, const std::stop_token& stop = {});

 private:
  class Query;

  std::string get(std::string_view path, const Query& query);
  std::string change_rules(std::string_view path, const Query& query, std::string_view body,
                           const std::stop_token& stop);
  std::string act_on_key(wire::Op op, const wire::Call& call) const;
  std::string overview();
  std::string policy_report(std::string_view name);
  [[nodiscard]] std::string rules_report(const Editor::View& view) const;
  Fleet& fleet();

  Sources sources_;
  std::string name_;
  History history_;
  Editor editor_;
  std::optional<Fleet> fleet_;

  std::jthread sampler_;
  std::jthread syncer_;
};

}  // namespace weir::server::admin
