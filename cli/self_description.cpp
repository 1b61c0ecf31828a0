#include "cli/self_description.h"

#include "base/text.h"
#include "tools/hypercalls/injector.h"

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>
#include <span>

namespace coreshield {
namespace {

std::vector<const CLI::App*> commandsOf(const CLI::App& app) {
    return app.get_subcommands([](const CLI::App*) { return true; });
}

std::vector<const CLI::Option*> optionsOf(const CLI::App& app, bool positional) {
    return app.get_options([=](const CLI::Option* option) {
        return option->get_positional() == positional && option->get_name() != "--help";
    });
}

/// "FILE", or nothing for a flag.
std::string valueOf(const CLI::Option& option) {
    if (option.get_positional()) {
        return option.get_name();
    }
    return option.get_items_expected_max() > 0 ? option.get_type_name() : "";
}

std::string offer(std::string_view word, std::string_view meaning) {
    return fmt::format("{}:{}\n", word, fmt::join(split(meaning), " "));
}

std::string offerOptions(const CLI::App& app) {
    std::string text = "words\n" + offer("--help", "Describe this command");
    for (const CLI::Option* option : optionsOf(app, false)) {
        text += offer(option->get_name(), option->get_description());
    }
    return text;
}

std::string offerValues(const CLI::Option& option) {
    static const std::map<std::string, std::string> kinds{
        {"FILE", "files"},  {"RECORDING", "files"}, {"BEFORE", "files"}, {"AFTER", "files"},
        {"DIR", "folders"}, {"PID", "pids"},        {"USER", "users"},   {"PROGRAM", "programs"}};
    if (const auto kind = kinds.find(valueOf(option)); kind != kinds.end()) {
        return kind->second + "\n";
    }
    std::string text = "words\n";
    if (option.get_name() == "--log") {
        for (const char* choice : namesOf(hypercalls::Log{})) {
            text += offer(choice, "");
        }
    }
    return text;
}

std::string offerCommands(const CLI::App& app) {
    std::string text = "words\n";
    for (const CLI::App* command : commandsOf(app)) {
        text += offer(command->get_name(), command->get_description());
    }
    return text;
}

/// Where in a command line the next word stands.
class Cursor {
public:
    explicit Cursor(const CLI::App& program) : app_(&program) {}

    [[nodiscard]] bool startsAnotherProgram(const std::string& word) const {
        const CLI::Option* next = nextPositional();
        return awaited_ == nullptr && !word.starts_with('-') && next != nullptr &&
               next->get_name() == "COMMAND";
    }

    void pass(const std::string& word) {
        const auto commands = commandsOf(*app_);
        if (awaited_ != nullptr) {
            awaited_ = word == "=" ? awaited_ : nullptr; // bash splits --html=FILE in three.
        } else if (word.starts_with('-')) {
            const CLI::Option* option = app_->get_option_no_throw(word);
            awaited_ = option != nullptr && !valueOf(*option).empty() ? option : nullptr;
        } else if (const auto named = std::ranges::find(commands, word, &CLI::App::get_name);
                   named != commands.end()) {
            app_ = *named;
        } else {
            ++positionalsGiven_;
        }
    }

    [[nodiscard]] std::string offerFor(const std::string& word) const {
        if (awaited_ != nullptr) {
            return offerValues(*awaited_);
        }
        if (word.starts_with('-')) {
            return offerOptions(*app_);
        }
        if (!commandsOf(*app_).empty()) {
            return offerCommands(*app_);
        }
        const CLI::Option* next = nextPositional();
        return next != nullptr ? offerValues(*next) : offerOptions(*app_);
    }

private:
    [[nodiscard]] const CLI::Option* nextPositional() const {
        const auto positionals = optionsOf(*app_, true);
        return positionalsGiven_ < positionals.size() ? positionals[positionalsGiven_] : nullptr;
    }

    const CLI::App* app_;
    const CLI::Option* awaited_ = nullptr; ///< Its value comes next.
    std::size_t positionalsGiven_ = 0;
};

std::string completionOf(const CLI::App& program, std::span<const std::string> words) {
    Cursor cursor(program);
    for (std::size_t count = 1; const std::string& word : words) {
        if (cursor.startsAnotherProgram(word)) {
            return fmt::format("command {}\n", count);
        }
        if (count++ == words.size()) {
            return cursor.offerFor(word);
        }
        cursor.pass(word);
    }
    return offerCommands(program);
}

std::string asRoff(std::string_view plain) {
    std::string text;
    for (const char each : fmt::to_string(fmt::join(split(plain), " "))) {
        if (each == '-' || each == '\\') {
            text += '\\';
        }
        text += each == '\\' ? 'e' : each;
    }
    return text;
}

std::string roffOf(const CLI::App& command, const std::string& name) {
    std::string synopsis = name;
    std::string list;
    for (const bool positional : {false, true}) {
        for (const CLI::Option* option : optionsOf(command, positional)) {
            const std::string form(
                trimmed((positional ? "" : option->get_name()) + " " + valueOf(*option)));
            if (option->get_required() || positional) {
                synopsis += option->get_required() ? " " + form : " [" + form + "]";
            }
            list +=
                fmt::format(".TP\n.B {}\n{}\n", asRoff(form), asRoff(option->get_description()));
        }
    }
    return fmt::format(".SS {}\n{}.\n{}", asRoff(synopsis), asRoff(command.get_description()),
                       list);
}

std::string roffOf(const CLI::App& program) {
    std::string text;
    for (const CLI::App* command : commandsOf(program)) {
        text += roffOf(*command, command->get_name());
        for (const CLI::App* inner : commandsOf(*command)) {
            text += roffOf(*inner, command->get_name() + " " + inner->get_name());
        }
    }
    return text;
}

} // namespace

std::optional<std::string> selfDescription(const CLI::App& program,
                                           const std::vector<std::string>& arguments) {
    if (arguments.size() == 1 && arguments[0] == "--print-roff") {
        return roffOf(program);
    }
    if (!arguments.empty() && arguments[0] == "--complete") {
        return completionOf(program, std::span(arguments).subspan(1));
    }
    return std::nullopt;
}

} // namespace coreshield
