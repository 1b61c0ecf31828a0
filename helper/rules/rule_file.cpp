#include "helper/rules/rule_file.h"

#include "base/error.h"
#include "base/fields.h"
#include "base/text.h"
#include "model/protect_options.h"
#include "system/units.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <toml++/toml.h>

namespace coreshield {
namespace {

constexpr std::int64_t formatVersion = 1;
constexpr std::size_t maxThreadName = 15; // The kernel keeps no more.
constexpr std::size_t maxPath = 1024;

constexpr std::string_view preamble =
    "# Core Shield's saved rules. \"core-shieldctl rules\" lists "
    "and changes them, and so may you.\n"
    "# An [[admit]] rule grants its user the protection that holds its CPUs.\n";

using TextKey = std::pair<std::string_view, std::string Rule::*>;
constexpr std::array<TextKey, 6> textKeys{{{"user", &Rule::user},
                                           {"executable", &Rule::executable},
                                           {"thread", &Rule::thread},
                                           {"unit", &Rule::unit},
                                           {"container", &Rule::container},
                                           {"vm", &Rule::vm}}};

/// A rule, and the lines that it takes up, counted from 1.
struct Placed {
    Rule rule;
    std::size_t first = 0;
    std::size_t last = 0;
};

template <class... Values>
[[noreturn]] void reject(fmt::format_string<Values...> pattern, Values&&... values) {
    throw Error(ErrorKind::InvalidArgument, fmt::format(pattern, std::forward<Values>(values)...));
}

/// Runs `step`, and puts the line of `place` before its complaint.
void at(const toml::source_region& place, const auto& step) {
    if (const auto outcome = attempt(step); !outcome.ok()) {
        const std::string text = outcome.message();
        reject("{}{}", text.starts_with("line ") ? "" : fmt::format("line {}: ", place.begin.line),
               text);
    }
}

void requireLowerCase(const toml::table& table) {
    for (const auto& entry : table) {
        if (const std::string_view key = entry.first.str(); lowerCase(key) != key) {
            reject("line {}: \"{}\" has capitals, which TOML tells apart. Write \"{}\".",
                   entry.first.source().begin.line, printable(key, 40),
                   printable(lowerCase(key), 40));
        }
    }
}

/// A number is as good as its digits.
std::string wordOf(const toml::node& node, std::string_view key) {
    if (const auto number = node.value_exact<std::int64_t>()) {
        return std::to_string(*number);
    }
    const auto text = node.value_exact<std::string>();
    if (!text) {
        reject("\"{}\" takes text in quotes.", key);
    }
    return *text;
}

std::vector<std::string> wordsOf(const toml::node& node, std::string_view key) {
    if (!node.is_array()) {
        return {wordOf(node, key)};
    }
    std::vector<std::string> words;
    for (const toml::node& element : *node.as_array()) {
        words.push_back(wordOf(element, key));
    }
    return words;
}

/// The file must mean the same whichever CPUs the machine has today.
CpuSet cpusOf(const toml::node& node) {
    const auto list = fmt::to_string(fmt::join(wordsOf(node, "cpus"), ","));
    if (list.find_first_of("NnLl") != std::string::npos) { // "N" and "all"
        reject("\"cpus\" takes numbers, such as \"3\" or \"2-3,6\".");
    }
    return CpuSet::parse(list, CpuSet::capacity - 1);
}

void readKey(Rule& rule, std::string_view key, const toml::node& value) {
    const bool admits = rule.admits();
    const auto* text = std::ranges::find(textKeys, key, &TextKey::first);
    if (key == "cpus") {
        rule.cpus = cpusOf(value);
    } else if (!admits && key == "options") {
        rule.options = optionNames(parseOptions(wordsOf(value, key)));
    } else if (admits && text != textKeys.end()) {
        rule.*(text->second) = wordOf(value, key);
    } else if (admits && key == "while_running") {
        if (!value.is_boolean()) {
            reject("\"while_running\" takes true or false, without quotes.");
        }
        rule.whileRunning = value.value_or(false);
    } else {
        reject("[[{}]] has no key \"{}\". It takes {}.", nameOf(rule.kind), printable(key, 40),
               admits ? "cpus, user, executable, thread, unit, container, vm and while_running"
                      : "cpus and options");
    }
}

Placed readRule(Rule::Kind kind, const toml::table& table) {
    requireLowerCase(table);
    Placed placed{{.kind = kind}, table.source().begin.line, table.source().begin.line};
    for (const auto& entry : table) {
        at(entry.first.source(), [&] { readKey(placed.rule, entry.first.str(), entry.second); });
        placed.last = std::max<std::size_t>(placed.last, entry.second.source().end.line);
    }
    at(table.source(), [&] {
        placed.rule = withNamesCompleted(placed.rule);
        requireWellFormed(placed.rule);
    });
    return placed;
}

void requireVersion(const toml::table& document) {
    const toml::node* node = document.get("version");
    const auto version = node != nullptr ? node->value_exact<std::int64_t>() : std::nullopt;
    const auto line = node != nullptr ? node->source().begin.line : 1;
    if (version > formatVersion) {
        reject("line {}: format version {} is from a newer Core Shield; this one reads "
               "version {}.",
               line, version.value_or(0), formatVersion);
    }
    if (node != nullptr && node->is_string()) {
        reject("line {}: the version is a number, without quotes.", line);
    }
    if (version != formatVersion && !document.empty()) {
        reject("line {}: \"version = {}\" must stand before the rules.", line, formatVersion);
    }
}

toml::table parseToml(std::string_view text) {
    if (text.find('\0') != std::string_view::npos) {
        reject("line 1: this is not plain text; perhaps it is UTF-16. Save it as UTF-8.");
    }
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const bool looksLikeRange =
            error.description().find("parsing date") != std::string_view::npos;
        reject("line {}: {}.", std::max(error.source().begin.line, 1U),
               looksLikeRange ? "A range of CPUs needs quotes, as in \"2-3\""
                              : printable(error.description(), 200));
    }
}

std::vector<Placed> parsePlaced(std::string_view text) {
    const toml::table document = parseToml(text);
    requireLowerCase(document);
    requireVersion(document);
    std::vector<Placed> all;
    for (const auto& entry : document) {
        const std::string_view key = entry.first.str();
        const auto kind = enumNamed<Rule::Kind>(key);
        at(entry.first.source(), [&] {
            if (kind && entry.second.is_array_of_tables()) {
                for (const toml::node& table : *entry.second.as_array()) {
                    all.push_back(readRule(*kind, *table.as_table()));
                }
            } else if (key != "version") {
                reject("\"{}\" is no rule. Each starts with [[protect]] or [[admit]].",
                       printable(key, 40));
            }
        });
    }
    std::ranges::stable_sort(all, {}, &Placed::first);
    if (all.size() > maxRules) {
        reject("line {}: there can be at most {} rules.", all[maxRules].first, maxRules);
    }
    for (std::uint32_t number = 0; Placed & placed : all) {
        placed.rule.number = ++number;
    }
    return all;
}

/// Well-formed text has no control characters, so only these two need escaping.
std::string inQuotes(std::string_view text) {
    std::string result = "\"";
    for (const char each : text) {
        result += each == '"' || each == '\\' ? std::string{'\\', each} : std::string{each};
    }
    return result + '"';
}

std::string linesOf(const Rule& rule) {
    std::string text =
        fmt::format("[[{}]]\ncpus = \"{}\"\n", nameOf(rule.kind), rule.cpus.toString());
    if (!rule.options.empty()) {
        text += fmt::format("options = [\"{}\"]\n", fmt::join(rule.options, "\", \""));
    }
    for (const auto& [key, field] : textKeys) {
        text += (rule.*field).empty() ? "" : fmt::format("{} = {}\n", key, inQuotes(rule.*field));
    }
    return text + (rule.whileRunning ? "while_running = true\n" : "");
}

/// Lines are edited, not the document, so the result is checked. Inline tables can defeat that.
std::string verified(std::string text, const std::vector<Rule>& expected) {
    const auto rules = attempt([&] { return parseRules(text); });
    if (!rules.ok() || !std::ranges::equal(rules.value(), expected, &Rule::isSame)) {
        throw Error(ErrorKind::Unsupported,
                    "The rules are not written as [[protect]] and [[admit]] sections, so they "
                    "cannot be changed from here. Edit the file.");
    }
    return text;
}

} // namespace

std::vector<Rule> parseRules(std::string_view text) {
    std::vector<Rule> rules;
    for (Placed& placed : parsePlaced(text)) {
        rules.push_back(std::move(placed.rule));
    }
    return rules;
}

Rule withNamesCompleted(Rule rule) {
    rule.unit = rule.unit.empty() ? "" : completeUnitName(rule.unit);
    rule.container = rule.container.empty() ? "" : checkedContainerId(rule.container);
    return rule;
}

void requireWellFormed(const Rule& rule) {
    if (rule.cpus.empty()) {
        reject("A rule needs \"cpus\".");
    }
    if (rule.kind == Rule::Kind::Protect) {
        return;
    }
    const bool isForProgram = !rule.executable.empty() || !rule.tenant();
    if (isForProgram && (rule.user.empty() || !rule.executable.starts_with('/'))) {
        reject("An admit rule needs a \"user\", and the absolute path of an \"executable\". Or "
               "else it needs a \"unit\", a \"container\" or a \"vm\".");
    }
    if (std::ranges::count(std::array{rule.unit, rule.container, rule.vm}, "") < 2) {
        reject("An admit rule takes only one of \"unit\", \"container\" and \"vm\".");
    }
    if (!rule.vm.empty() &&
        (!rule.executable.empty() || !rule.thread.empty() || isDecimal(rule.vm))) {
        reject("A rule for a VM takes its name, and no PID, \"executable\" or \"thread\".");
    }
    if (rule.thread.size() > maxThreadName) {
        reject("A thread's name has at most {} bytes. Use what \"ps -L\" shows.", maxThreadName);
    }
    for (const std::string& text : {rule.user, rule.executable, rule.thread, rule.vm}) {
        if (printable(text, maxPath) != text) {
            reject("\"{}\" is not plain text of at most {} bytes.", printable(text, 40), maxPath);
        }
    }
}

std::string withRule(std::string_view text, const Rule& rule) {
    requireWellFormed(rule);
    auto rules = parseRules(text);
    if (std::ranges::any_of(rules, [&](const Rule& each) { return each.isSame(rule); })) {
        return std::string(text);
    }
    if (rules.size() == maxRules) {
        throw Error(ErrorKind::LimitExceeded, "There can be at most {} rules. Remove one first.",
                    maxRules);
    }
    std::string result(text.empty() ? preamble : text);
    result += result.ends_with('\n') ? "" : "\n";
    result += parseToml(text).empty() ? fmt::format("version = {}\n", formatVersion) : "";
    result += result.ends_with("\n\n") ? "" : "\n";
    rules.push_back(rule);
    return verified(result + linesOf(rule), rules);
}

std::string withoutRule(std::string_view text, const Rule& rule) {
    auto all = parsePlaced(text);
    const auto found =
        std::ranges::find_if(all, [&](auto& each) { return each.rule.isSame(rule); });
    if (found == all.end()) {
        throw Error(ErrorKind::Conflict, "That rule has been changed or removed meanwhile.");
    }
    const auto startOf = [&](std::size_t line) {
        std::size_t offset = 0;
        for (; line > 1 && offset < text.size(); --line) {
            offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
        }
        return offset;
    };
    std::string_view head = text.substr(0, startOf(found->first));
    const std::string_view tail = text.substr(startOf(found->last + 1));
    if (head.ends_with("\n\n") && (tail.empty() || tail.starts_with('\n'))) {
        head.remove_suffix(1);
    }
    auto rules = parseRules(text);
    rules.erase(rules.begin() + (found - all.begin()));
    return verified(std::string(head).append(tail), rules);
}

} // namespace coreshield
