// A rules file on its way to the editor or to other nodes, and back. No secret may be lost on the way.

#include "fuzz/fuzz.hpp"
#include "rules/document.hpp"
#include "server/admin/publication.hpp"
#include "server/admin/rules_file.hpp"
#include "server/admin/seals.hpp"
#include "server/admin/secrets.hpp"
#include "server/admin/sections.hpp"

using namespace weir;
using namespace weir::server::admin;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text = plain_lines(fuzz::text(data, size));
  const Publication publication = Publication::parse(text);
  fuzz::require(Publication::parse(publication.text()).rules == publication.rules, "published rules changed");
  fuzz::require(Card::parse(Card::parse(text).text()).name == Card::parse(text).name, "a card's name changed");
  try {
    const Secrets secrets(text);
    const bool has_marks = text.find(hidden_mark) != std::string::npos;
    fuzz::require(secrets.restore(secrets.shown()) == text || has_marks, "the text did not come back");
    const rules::Document before(secrets.shown(), rules::Dialect::foreign);
    check_hidden(before.root());
    const rules::Document after(with_shared_part(secrets.shown(), shared_part(secrets.shown())),
                                rules::Dialect::foreign);
    check_publication(before.root(), after.root());
    check_edit(before.root(), after);
  } catch (const rules::Fault&) {
    return 0;
  }
  return 0;
}
