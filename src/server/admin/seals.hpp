#pragma once

// What an edit or a publication may not do to a rules file. These take documents whose variables are not expanded
// and whose secrets are hidden, and throw rules::Fault.

#include <string_view>

#include "rules/document.hpp"

namespace weir::server::admin {

/// Whether a top-level key is published. The rest are each node's own.
bool is_shared_section(std::string_view key);

/// For a secret that hiding it in the text has missed, such as one written with escapes.
void check_hidden(const rules::Value& root);

/// A value that has a variable or a hidden part, or names a file, must be in `before` under the same keys. Moved,
/// it could be read from a message or sent to another host.
void check_edit(const rules::Value& before, const rules::Document& after);

/// Whoever can write to Redis must not be able to send traffic elsewhere, or to have headers counted there.
void check_publication(const rules::Value& before, const rules::Value& after);

/// Whether a message about that line might repeat a variable's value.
bool has_variable_on(const rules::Value& root, int line);

}  // namespace weir::server::admin
