#pragma once

// The servers on one Redis, and the rules published to them. They use four boards:
//
//   servers    a Card for each node, by its id
//   published  "rules": the Publication
//   stamp      "stamp": its stamp, which is cheap to poll
//   taken      the stamp that a server's file has held, by a digest of the server's name and the file's path

#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "redis/boards.hpp"
#include "server/admin/editor.hpp"
#include "server/admin/publication.hpp"
#include "server/retry.hpp"

namespace weir::server::admin {

/// Thread-safe. The calls that take a stop token block on Redis, and throw StoreDown.
class Fleet {
 public:
  struct News {
    std::map<std::string, Card> cards;       ///< by node
    std::optional<Publication> publication;  ///< with the id of its rules in place of their text
    std::string refusal;                     ///< why this server did not take it
  };

  Fleet(RedisStore store, Editor& editor, std::string name, bool ignores_publications);

  /// Call it once a second.
  void sync(const std::stop_token& stop);
  /// `text` is this server's rules. If `everywhere`, they also replace other rules that live servers run.
  void publish(std::string_view text, bool everywhere, const std::stop_token& stop);
  /// Servers keep what they have, and no more take it.
  void withdraw(const std::stop_token& stop);

  /// As of the last sync. It does not block.
  [[nodiscard]] News news() const;

 private:
  void refresh(const std::stop_token& stop);
  /// `again` if it has been considered before.
  void consider(const Publication& publication, bool again, const std::stop_token& stop);
  Editor::Running note_running();
  [[nodiscard]] std::string state_of(const Editor::Running& running) const;
  redis::Board post(std::string_view board, redis::Posting posting, const std::stop_token& stop) const;

  RedisStore store_;
  Editor* editor_;
  std::string name_;
  std::string file_id_;
  bool ignores_;

  std::mutex working_;
  std::string stamp_;
  std::string noted_as_taken_;
  std::vector<std::string> lineage_;  ///< the ids of the rules that this server has run, newest first
  News draft_;
  Retry retry_;  ///< of a publication that was refused or not saved, since the cause may pass

  mutable std::mutex reading_;
  News news_;
};

}  // namespace weir::server::admin
