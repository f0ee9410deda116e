#include "server/admin/fleet.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include "rules/document.hpp"
#include "server/admin/sections.hpp"
#include "server/digest.hpp"
#include "server/http/parser.hpp"
#include "server/log.hpp"
#include "server/shortage.hpp"
#include "server/token.hpp"
#include "text/words.hpp"

namespace weir::server::admin {
namespace {

constexpr std::chrono::seconds card_life{10};
constexpr std::chrono::days publication_life{30};
constexpr std::chrono::milliseconds between_looks_at_stop{50};
constexpr std::size_t longest_lineage = 256;

bool has_id(const std::vector<std::string>& ids, const std::string& id) { return std::ranges::count(ids, id) > 0; }

void put_first(std::vector<std::string>& ids, const std::string& id) {
  if (id.empty()) return;
  std::erase(ids, id);
  ids.insert(ids.begin(), id);
  ids.resize(std::min(ids.size(), longest_lineage));
}

}  // namespace

Fleet::Fleet(RedisStore store, Editor& editor, std::string name, bool ignores_publications)
    : store_(std::move(store)),
      editor_(&editor),
      name_(std::move(name)),
      file_id_(short_digest(name_ + '\n' + (std::filesystem::current_path() / editor.file()).string())),
      ignores_(ignores_publications || editor.file().empty()) {
  note_running();
}

redis::Board Fleet::post(std::string_view board, redis::Posting posting, const std::stop_token& stop) const {
  std::future<redis::Board> answer = redis::post(store_, board, std::move(posting));
  while (answer.wait_for(between_looks_at_stop) != std::future_status::ready) {
    if (stop.stop_requested()) throw StoreDown("the server is shutting down");
  }
  return answer.get();
}

Editor::Running Fleet::note_running() {
  Editor::Running running = editor_->running();
  put_first(lineage_, running.id);
  return running;
}

void Fleet::sync(const std::stop_token& stop) {
  const std::lock_guard lock(working_);
  refresh(stop);
}

void Fleet::refresh(const std::stop_token& stop) {
  note_running();
  if (std::string stamp = post("stamp", {}, stop)["stamp"]; stamp != stamp_ || retry_.due()) {
    const bool again = stamp == stamp_;
    Publication publication = Publication::parse(post("published", {}, stop)["rules"]);
    if (!again) {
      draft_.refusal.clear();
      retry_.cancel();
    }
    if (!stamp.empty() && !publication.stamp.empty()) {
      if (!ignores_) consider(publication, again, stop);
      publication.rules = rules_id(publication.rules);
      draft_.publication = std::move(publication);
    } else {
      draft_.publication.reset();
    }
    stamp_ = std::move(stamp);
  }

  const Editor::Running running = note_running();
  const Card own{running.id, state_of(running), draft_.publication ? draft_.publication->stamp : "", name_};
  if (own.state != "refused" && own.state != "unsaved") {
    retry_.cancel();
  } else if (!retry_.pending()) {
    retry_.later();
  }
  if (own.state == "published" && noted_as_taken_ != own.stamp) {
    post("taken", {file_id_, own.stamp, publication_life}, stop);
    noted_as_taken_ = own.stamp;
  }
  const std::string node = store_.nodes().front().name;
  const redis::Board others = post("servers", {node, own.text(), card_life}, stop);
  draft_.cards = {{node, own}};
  for (const auto& [other, text] : others) draft_.cards.emplace(other, Card::parse(text));
  const std::lock_guard lock(reading_);
  news_ = draft_;
}

void Fleet::consider(const Publication& publication, bool again, const std::stop_token& stop) {
  // A file that has held these rules, and now has their forerunners, was put back on purpose.
  const bool taken_before = post("taken", {}, stop)[file_id_] == publication.stamp;
  const std::string about = "the rules published by " + detail::quote(publication.from);
  const auto wanted = [&](const std::string& id) {
    const bool replaced = !taken_before && has_id(publication.replaces, id);
    if (again && replaced) return true;
    log::write({replaced ? "publication_taken" : "publication_left"},
               replaced ? "taking " + about
                        : "keeping this server's own rules, which are not those that " + about + " replace");
    return replaced;
  };
  const std::string told = std::exchange(draft_.refusal, {});
  try {
    if (publication.rules.size() > http::max_body_bytes) throw TooLarge("they are too long");
    editor_->take(publication.rules, wanted);
  } catch (const rules::Fault& fault) {
    draft_.refusal = rules::place(editor_->file(), fault.line()) + ": " + fault.what();
  } catch (const std::exception& error) {
    draft_.refusal = cause_of(error);
  }
  if (draft_.refusal.empty() || draft_.refusal == told) return;
  log::write({"publication_refused", log::Level::error},
             about + " are refused, so the old rules stay: " + draft_.refusal);
}

std::string Fleet::state_of(const Editor::Running& running) const {
  if (!draft_.publication) return {};
  if (running.id == draft_.publication->rules) return running.unsaved ? "unsaved" : "published";
  if (ignores_) return "ignored";
  return draft_.refusal.empty() ? "kept" : "refused";
}

void Fleet::publish(std::string_view text, bool everywhere, const std::stop_token& stop) {
  const std::lock_guard lock(working_);
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch());
  Publication next{
      .stamp = Token::random().secret(), .time = now.count(), .from = name_, .rules = shared_part(text)};

  // A server that missed the last publication must be able to go straight to this one.
  const Publication last = Publication::parse(post("published", {}, stop)["rules"]);
  if (everywhere || has_id(lineage_, rules_id(last.rules))) {
    std::for_each(last.replaces.rbegin(), last.replaces.rend(), [&](auto& id) { put_first(next.replaces, id); });
  }
  std::for_each(lineage_.rbegin(), lineage_.rend(), [&](auto& id) { put_first(next.replaces, id); });
  if (everywhere) {
    for (const auto& [node, card] : post("servers", {}, stop)) put_first(next.replaces, Card::parse(card).rules);
  }
  post("published", {"rules", next.text(), publication_life}, stop);
  post("stamp", {"stamp", next.stamp, publication_life}, stop);
  log::write({"published"}, "published the rules " + rules_id(next.rules));
  refresh(stop);
}

void Fleet::withdraw(const std::stop_token& stop) {
  const std::lock_guard lock(working_);
  post("stamp", {.name = "stamp"}, stop);
  post("published", {.name = "rules"}, stop);
  log::write({"withdrawn"}, "withdrew the published rules");
  refresh(stop);
}

Fleet::News Fleet::news() const {
  const std::lock_guard lock(reading_);
  return news_;
}

}  // namespace weir::server::admin
