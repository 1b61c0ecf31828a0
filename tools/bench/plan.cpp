#include "tools/bench/plan.h"

#include "base/text.h"
#include "base/translation.h"
#include "client/search_path.h"

namespace coreshield::bench {
namespace {

void refuseIf(bool isWrong, const std::string& why) {
    if (isWrong) {
        throw Error(ErrorKind::InvalidArgument, why);
    }
}

void checkCommand(const Plan& plan, const std::string& command) {
    const Words words = plan.wordsOf(command);
    refuseIf(words.empty(), translate("bench", "A command, or the shell, is empty."));
    refuseIf(!findCommand(words[0]),
             filled(translate("bench", "There is no program \"%1\". Check its name."),
                    printable(words[0], 200)));
}

} // namespace

Words splitWords(std::string_view line) {
    Words words;
    bool isInWord = false;
    char quote = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char next = line[at];
        if (quote == 0 && whitespace.find(next) != std::string_view::npos) {
            isInWord = false;
            continue;
        }
        std::string& word = std::exchange(isInWord, true) ? words.back() : words.emplace_back();
        const bool escapes =
            next == '\\' && at + 1 < line.size() &&
            (quote == 0 || (quote == '"' && std::string_view("$`\"\\").find(line[at + 1]) !=
                                                std::string_view::npos));
        if (escapes) {
            word += line[++at];
        } else if (quote == 0 ? next == '\'' || next == '"' : next == quote) {
            quote = quote == 0 ? next : '\0';
        } else {
            word += next;
        }
    }
    refuseIf(quote != 0,
             filled(translate("bench", "A quote is not closed in: %1"), printable(line, 200)));
    return words;
}

Words Plan::wordsOf(const std::string& command) const {
    Words words = splitWords(usesShell() ? shell : command);
    if (shell == "default") {
        words = {"sh"};
    }
    if (usesShell() && !words.empty()) {
        words.insert(words.end(), {"-c", command});
    }
    return words;
}

std::string Plan::nameOf(std::size_t command) const {
    return printable(command < names.size() ? names[command] : commands.at(command), 4096);
}

void Plan::check() const {
    refuseIf(commands.empty() || commands.size() > maxCommands,
             filled(translate("bench", "Give 1 to %1 commands."), maxCommands));
    refuseIf(
        runs > maxRuns || warmup > maxRuns,
        filled(translate("bench", "A command can have at most %1 runs."), formatCount(maxRuns)));
    refuseIf(names.size() > commands.size(),
             translate("bench", "There are more names than commands. Give each at most one."));
    refuseIf(prepare.size() > 1 && prepare.size() != commands.size(),
             translate("bench", "Give --prepare once, or once for each command."));
    refuseIf(onlyObserves && (againstUnprotected || !protection.empty()),
             translate("bench", "--no-protect cannot go with --against-unprotected, or with an "
                                "option of protection. Leave one out."));
    for (const std::string& command : commands) {
        refuseIf(trimmed(command).empty(),
                 translate("bench", "A command, or the shell, is empty."));
        refuseIf(command.starts_with('-'),
                 filled(translate("bench", "\"%1\" is no command. Put each command in quotes, "
                                           "together with its arguments."),
                        printable(command, 40)));
        checkCommand(*this, command);
    }
    for (const std::string& command : prepare) {
        checkCommand(*this, command);
    }
}

} // namespace coreshield::bench
