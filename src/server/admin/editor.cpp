#include "server/admin/editor.hpp"

#include <charconv>

#include "rules/document.hpp"
#include "server/admin/refusal.hpp"
#include "server/admin/rules_file.hpp"
#include "server/admin/seals.hpp"
#include "server/admin/secrets.hpp"
#include "server/admin/sections.hpp"
#include "server/digest.hpp"
#include "server/log.hpp"
#include "server/shortage.hpp"

namespace weir::server::admin {
namespace {

using http::Status;
using rules::Dialect;
using rules::Document;
using rules::Fault;

/// Anything else would not come back from a browser as it went.
std::string editable_text(std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos || !rules::is_utf8(bytes)) throw Fault(0, "it is not UTF-8 text");
  return plain_lines(bytes);
}

/// From "FILE:LINE: cause".
Fault fault_in(std::string_view message, const std::string& file, const Document& document) {
  int line = 0;
  if (message.starts_with(file + ':')) {
    message.remove_prefix(file.size() + 1);
    std::from_chars(message.data(), message.data() + message.size(), line);
    message.remove_prefix(message.find(' ') + 1);
  }
  const bool harmless = message.starts_with("unknown key") || message.starts_with("the environment variable");
  if (harmless || !has_variable_on(document.root(), line)) return {line, std::string(message)};
  return {line,
          "this line is not valid; the cause might show the value of its variable, so only `weir check` says it"};
}

}  // namespace

/// What an edit starts from.
struct Editor::Base {
  std::string on_disk;
  std::string bytes;
  Secrets secrets;
  std::unique_ptr<Document> document;

  /// A changed secret alone is no conflict, since an edit takes the secrets from the file as it is by then.
  [[nodiscard]] std::string version() const { return short_digest(secrets.shown()); }
};

Editor::Base Editor::load() const {
  const MemoryReserve::Withheld from_large_files;
  if (file().empty()) throw Refusal(Status::not_found, "this server has no rules file");
  if (std::error_code error; !std::filesystem::is_regular_file(rules_->file(), error)) {
    throw Refusal(Status::conflict, "the rules file is missing, or is not a regular file");
  }
  try {
    std::string on_disk = rules::read_text(rules_->file());
    std::string bytes = unsaved_ == rules_->text() && on_disk == file_under_unsaved_ ? *unsaved_ : on_disk;
    Secrets secrets(editable_text(bytes));
    auto document = std::make_unique<Document>(secrets.shown(), Dialect::foreign);
    check_hidden(document->root());
    return {std::move(on_disk), std::move(bytes), std::move(secrets), std::move(document)};
  } catch (const Fault& fault) {
    throw Refusal(Status::conflict, "the rules file must be mended on disk before it can be edited here: " +
                                        rules::place(file(), fault.line()) + ": " + fault.what());
  } catch (const InvalidRule& unread) {
    throw Refusal(Status::unavailable, unread.what());
  }
}

Editor::View Editor::view_of(const Base& base) const {
  return {base.secrets.shown(), base.version(), why_read_only(rules_->file()), base.bytes != base.on_disk};
}

Editor::View Editor::view() {
  const std::lock_guard lock(mutex_);
  return view_of(load());
}

std::vector<std::string> Editor::validate(const Base& base, std::string_view edited, std::string& bytes) const {
  const MemoryReserve::Withheld from_large_files;
  const std::string text = editable_text(edited);
  const Document document(text, Dialect::foreign);
  check_edit(base.document->root(), document);
  const std::string restored = base.secrets.restore(text);
  check_hidden(Document(Secrets(restored).shown(), Dialect::foreign).root());
  bytes = text == base.secrets.shown() ? base.bytes : lines_like(base.bytes, restored);
  try {
    const Rules rules = rules_->parse(bytes);
    return rules_->restart_warnings(rules);
  } catch (const InvalidRule& error) {
    throw fault_in(error.what(), file(), document);
  }
}

std::vector<std::string> Editor::check(std::string_view version, std::string_view edited) {
  const std::lock_guard lock(mutex_);
  const Base base = load();
  if (version != base.version()) throw_conflict();
  std::string bytes;
  return validate(base, edited, bytes);
}

Editor::View Editor::save(std::string_view version, std::string_view edited, bool to_publish) {
  const std::lock_guard lock(mutex_);
  const Base base = load();
  if (version != base.version()) throw_conflict();
  std::string bytes;
  std::ignore = validate(base, edited, bytes);
  if (to_publish) shared_part(plain_lines(edited));  // so that nothing is saved if it cannot be published
  commit(base, bytes, to_publish);
  return view_of(load());
}

void Editor::take(std::string_view shared, const std::function<bool(const std::string&)>& wanted) {
  const std::lock_guard lock(mutex_);
  const Base base = load();
  const std::string id = rules_id(shared_part(base.secrets.shown()));
  // They are unsaved, or a server that shares the file has saved them and the watcher is yet to notice.
  if (id == rules_id(shared)) return commit(base, base.bytes, true);
  if (!wanted(id)) return;
  const std::string merged = with_shared_part(base.secrets.shown(), editable_text(shared));
  check_publication(base.document->root(), Document(merged, Dialect::foreign).root());
  std::string bytes;
  std::ignore = validate(base, merged, bytes);
  commit(base, bytes, true);
}

void Editor::commit(const Base& base, const std::string& bytes, bool even_unsaved) {
  bool saved = true;
  try {
    if (bytes != base.on_disk) {
      replace_file(rules_->file(), base.on_disk, bytes);
      log::write({"rules_saved"}, "saved new rules to " + file());
    }
  } catch (const Refusal& refusal) {
    if (!even_unsaved || refusal.status() == Status::conflict) throw;
    if (bytes != base.bytes) {
      log::write({"rules_unsaved", log::Level::warning},
                 std::string("the published rules are kept only in memory, because ") + refusal.what());
    }
    saved = false;
  }
  put_in_force(bytes);
  unsaved_ = saved ? nullptr : rules_->text();
  file_under_unsaved_ = saved ? "" : base.on_disk;
}

void Editor::put_in_force(const std::string& bytes) {
  if ((bytes == *rules_->text() && !rules_->last_reload_failed()) || impose_(bytes)) return;
  throw Refusal(Status::internal_error, "the rules did not take effect; the server's log says why");
}

Editor::Running Editor::running() {
  const std::lock_guard lock(mutex_);
  if (const auto text = rules_->text(); text != identified_) {
    identified_ = text;
    try {
      id_ = text->empty() ? "" : rules_id(shared_part(Secrets(editable_text(*text)).shown()));
    } catch (const Fault&) {
      id_.clear();
    }
  }
  return {id_, unsaved_ == identified_};
}

}  // namespace weir::server::admin
