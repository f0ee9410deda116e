#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/rules_watcher.hpp"

namespace weir::server::admin {

/// Changes the rules file and the rules in force together. All text in and out has its secrets hidden. Thread-safe.
/// It blocks on the disk, and throws Refusal or rules::Fault.
class Editor {
 public:
  /// Puts valid rules in force. False if that failed.
  using Impose = std::function<bool(const std::string& bytes)>;

  struct View {
    std::string text;
    std::string version;
    std::string read_only;  ///< why, if it is
    bool unsaved = false;   ///< the text is of published rules that are in force, and that the file could not take
  };
  struct Running {
    std::string id;  ///< as rules_id() gives it; empty if the rules cannot be published
    bool unsaved = false;
  };

  Editor(const RulesWatcher& rules, Impose impose) : rules_(&rules), impose_(std::move(impose)) {}

  [[nodiscard]] std::string file() const { return rules_->file().string(); }
  View view();
  /// Gives warnings. `version` is that of the view which was edited.
  std::vector<std::string> check(std::string_view version, std::string_view edited);
  /// Rules that are `to_publish` go into force even if the file cannot take them.
  View save(std::string_view version, std::string_view edited, bool to_publish);

  /// Takes the shared part of other rules, if `wanted` says so of the present ones' id.
  void take(std::string_view shared, const std::function<bool(const std::string& id)>& wanted);
  Running running();

 private:
  struct Base;

  [[nodiscard]] Base load() const;
  [[nodiscard]] std::vector<std::string> validate(const Base& base, std::string_view edited,
                                                  std::string& bytes) const;
  void commit(const Base& base, const std::string& bytes, bool even_unsaved);
  void put_in_force(const std::string& bytes);
  [[nodiscard]] View view_of(const Base& base) const;

  const RulesWatcher* rules_;
  Impose impose_;

  std::mutex mutex_;
  std::shared_ptr<const std::string> unsaved_;  ///< as the watcher gave it
  std::string file_under_unsaved_;
  std::shared_ptr<const std::string> identified_;
  std::string id_;
};

}  // namespace weir::server::admin
