#include "shell/completions.hpp"

#include <sstream>

namespace weir::shell {
namespace {

using Commands = std::vector<Command>;

/// With a backslash before each of `special`.
std::string escaped(std::string_view text, std::string_view special) {
  std::string out;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) out += '\\';
    out += letter;
  }
  return out;
}

std::string bash_offer(const Parameter& parameter) {
  return parameter.takes_file ? "files=1" : "words='" + parameter.choices + "'";
}

void write_bash(std::ostream& out, const Commands& commands) {
  out << R"sh(_weir() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} words='' files='' i
  COMPREPLY=()
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((i + 1))
    elif ((i + 1 == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$current")
    else
      compopt -o default 2>/dev/null
    fi
    return
  done
  # bash makes three words of --flag=value.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}
  [[ $current == = ]] && current=''
  case ${COMP_WORDS[1]}:$previous:$current in
)sh";
  std::string names;
  std::ostringstream cases;
  for (const Command& command : commands) {
    names += command.name + ' ';
    std::string flags;
    for (const Parameter& flag : command.flags) {
      flags.append(" --").append(flag.flag);
      if (flag.takes_value)
        cases << "    " << command.name << ":--" << flag.flag << ":*) " << bash_offer(flag) << " ;;\n";
    }
    cases << "    " << command.name << ":*:-*) words='" << flags << "' ;;\n"
          << "    " << command.name << ":*) " << bash_offer(command.positional) << " ;;\n";
  }
  out << cases.view() << "  esac\n"
      << "  ((COMP_CWORD == 1)) && files='' words='" << names << "--help --version'\n"
      << R"sh(  if [[ $files ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
  else
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  fi
}
complete -F _weir weir
)sh";
}

std::string zsh_action(const Parameter& parameter) {
  if (parameter.takes_file) return "_files";
  return parameter.choices.empty() ? " " : '(' + parameter.choices + ')';
}

void write_zsh(std::ostream& out, const Commands& commands) {
  const auto text = [](std::string_view help) { return escaped(escaped(help, "\\[]:"), "\\\"$`"); };
  out << "#compdef weir\n\n_weir() {\n  local -a verbs=(\n";
  for (const Command& command : commands) out << "    \"" << command.name << ':' << text(command.help) << "\"\n";
  out << R"sh(  )
  local dashes=${words[(i)--]}
  if ((CURRENT == 2)); then
    _describe command verbs
    return
  elif ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)sh";
  for (const Command& command : commands) {
    out << "    " << command.name << ") _arguments";
    for (const Parameter& flag : command.flags) {
      out << " \\\n      \"--" << flag.flag << (flag.takes_value ? "=[" : "[") << text(flag.help) << ']'
          << (flag.takes_value ? ":value:" + zsh_action(flag) : "") << '"';
    }
    out << " \\\n      \"*:argument:" << zsh_action(command.positional) << "\" ;;\n";
  }
  out << R"sh(  esac
}

if [[ $funcstack[1] == _weir ]]; then _weir "$@"; else compdef _weir weir; fi
)sh";
}

std::string fish_offer(const Parameter& parameter) {
  if (parameter.takes_file) return " -F";
  return parameter.choices.empty() ? " -f" : " -f -a '" + parameter.choices + "'";
}

void write_fish(std::ostream& out, const Commands& commands) {
  const auto described = [](std::string_view help) { return " -d '" + escaped(help, "\\'") + "'\n"; };
  out << R"sh(function __weir_in
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]; and not contains -- -- $words
end

function __weir_command
    set -l words (commandline -opc)
    set -e words[1..(contains -i -- -- $words)]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct))
end

complete -c weir -n 'contains -- -- (commandline -opc)' -f -a '(__weir_command)'
)sh";
  for (const Command& command : commands) {
    const std::string within = "complete -c weir -n '__weir_in " + command.name + "'";
    out << "complete -c weir -n __fish_use_subcommand -f -a " << command.name << described(command.help) << within
        << fish_offer(command.positional) << '\n';
    for (const Parameter& flag : command.flags) {
      out << within << " -l " << flag.flag << (flag.takes_value ? " -r" + fish_offer(flag) : "")
          << described(flag.help);
    }
  }
}

}  // namespace

std::string completions(std::string_view shell, const std::vector<Command>& commands) {
  std::ostringstream out;
  (shell == "bash" ? write_bash : shell == "zsh" ? write_zsh : write_fish)(out, commands);
  return std::move(out).str();
}

}  // namespace weir::shell
