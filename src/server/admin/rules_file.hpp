#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace weir::server::admin {

/// As a text box has it: with no byte order mark, and with lines that end in LF.
std::string plain_lines(std::string_view bytes);
/// `text` with the byte order mark and the line ending of `model`.
std::string lines_like(std::string_view model, std::string_view text);

/// Why replace_file() would refuse, or nothing.
std::string why_read_only(const std::filesystem::path& file);

/// Replaces the file that `file` leads to in one step, with its mode, owner and ACL, if it still holds `expected`.
/// Throws Refusal.
void replace_file(const std::filesystem::path& file, std::string_view expected, std::string_view bytes);

/// Throws Refusal.
[[noreturn]] void throw_conflict();

}  // namespace weir::server::admin
