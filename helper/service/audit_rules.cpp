#include "helper/service/audit_rules.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <libaudit.h>
#include <memory>
#include <poll.h>
#include <span>

namespace coreshield {
namespace {

constexpr int patienceMs = 5000;

std::string nameOr(const char* name, std::uint32_t number) {
    return name != nullptr ? name : std::to_string(number);
}

std::string forShell(const std::string& word) {
    const auto isPlain = [](unsigned char each) {
        return std::isalnum(each) != 0 ||
               std::string_view("-_=/.,:").find(static_cast<char>(each)) != std::string_view::npos;
    };
    if (std::ranges::all_of(word, isPlain)) {
        return word;
    }
    std::string quoted = "'";
    for (const char each : word) {
        quoted += each == '\'' ? std::string("'\\''") : std::string(1, each);
    }
    return quoted + "'";
}

/// The value of such a field is the length of its text in the rule's buffer.
bool holdsText(std::uint32_t field) {
    return (field >= AUDIT_SUBJ_USER && field <= AUDIT_OBJ_LEV_HIGH && field != AUDIT_PPID) ||
           field == AUDIT_WATCH || field == AUDIT_DIR || field == AUDIT_FILTERKEY ||
           field == AUDIT_EXE;
}

std::string valueText(std::uint32_t field, std::uint32_t value) {
    if (field == AUDIT_ARCH) {
        return (value & __AUDIT_ARCH_64BIT) != 0 ? "b64" : "b32";
    }
    if (field == AUDIT_PERM) {
        std::string letters;
        for (const auto& [bit, letter] :
             {std::pair(AUDIT_PERM_READ, 'r'), std::pair(AUDIT_PERM_WRITE, 'w'),
              std::pair(AUDIT_PERM_EXEC, 'x'), std::pair(AUDIT_PERM_ATTR, 'a')}) {
            letters.append((value & static_cast<std::uint32_t>(bit)) != 0 ? 1 : 0, letter);
        }
        return letters;
    }
    const auto number = static_cast<std::int32_t>(value);
    if (const char* error = field == AUDIT_EXIT && number < 0 && number > -4096
                                ? audit_errno_to_name(-number)
                                : nullptr) {
        return std::string("-") + error;
    }
    if (field == AUDIT_MSGTYPE || field == AUDIT_FILETYPE || field == AUDIT_FSTYPE) {
        const auto name = field == AUDIT_FILETYPE ? audit_ftype_to_name : audit_fstype_to_name;
        return nameOr(field == AUDIT_MSGTYPE ? audit_msg_type_to_name(number) : name(number),
                      value);
    }
    const bool isSigned =
        field == AUDIT_EXIT || (number == -1 && field < AUDIT_ARG0); // An unset ID.
    return isSigned ? std::to_string(number) : std::to_string(value);
}

/// "-F uid=0", "-C uid!=euid" or "-k one -k two"
std::string optionFor(std::uint32_t field, std::uint32_t comparison, std::uint32_t number,
                      const std::string& value) {
    // In the order of AUDIT_COMPARE_UID_TO_OBJ_UID and those after it.
    static const auto pairs =
        split("uid:obj_uid gid:obj_gid euid:obj_uid egid:obj_gid auid:obj_uid suid:obj_uid "
              "sgid:obj_gid fsuid:obj_uid fsgid:obj_gid "
              "uid:auid uid:euid uid:fsuid uid:suid auid:fsuid auid:suid auid:euid euid:suid "
              "euid:fsuid suid:fsuid "
              "gid:egid gid:fsgid gid:sgid egid:fsgid egid:sgid sgid:fsgid");
    const std::string symbol =
        nameOr(audit_operator_to_symbol(static_cast<int>(comparison)), comparison);
    if (field == AUDIT_FIELD_COMPARE && number - 1 < pairs.size()) {
        const auto [left, right] = cut(pairs[number - 1], ':');
        return "-C " + forShell(fmt::format("{}{}{}", left, symbol, right.value_or("")));
    }
    if (field == AUDIT_FILTERKEY) {
        std::string options;
        for (const std::string_view key : split(value, "\x01")) {
            options += (options.empty() ? "-k " : " -k ") + forShell(std::string(key));
        }
        return options;
    }
    return "-F " +
           forShell(nameOr(audit_field_to_name(static_cast<int>(field)), field) + symbol + value);
}

std::vector<std::string> callsOf(const audit_rule_data& data, int machine) {
    const auto words = std::span(data.mask).first(AUDIT_BITMASK_SIZE - 1); // The last has classes.
    if (std::ranges::all_of(words, [](std::uint32_t word) { return word == ~0U; })) {
        return {"all"};
    }
    std::vector<std::string> calls;
    for (std::uint32_t call = 0; call < words.size() * 32; ++call) {
        if ((words[call / 32] & (1U << (call % 32))) != 0) {
            calls.push_back(nameOr(audit_syscall_to_name(static_cast<int>(call), machine), call));
        }
    }
    return calls;
}

AuditRule describeRule(const audit_rule_data& data) {
    const std::uint32_t list = data.flags & AUDIT_FILTER_MASK;
    AuditRule rule{.list = nameOr(audit_flag_to_name(static_cast<int>(list)), list),
                   .records = data.action != AUDIT_NEVER};
    std::vector<std::string> words{
        fmt::format("-a {},{}", rule.records ? "always" : "never", rule.list)};
    std::vector<std::string> asWatch; // The short form, as long as each field has one.
    std::ptrdiff_t placeOfCalls = 1;  // auditctl wants them after the architecture.
    int machine = audit_detect_machine();
    std::string_view texts(data.buf, data.buflen);
    const auto count = std::min<std::uint32_t>(data.field_count, AUDIT_MAX_FIELDS);
    for (std::uint32_t index = 0; index < count; ++index) {
        const std::uint32_t field = data.fields[index];
        const std::uint32_t comparison = data.fieldflags[index] & AUDIT_OPERATORS;
        const std::string value = holdsText(field)
                                      ? std::string(texts.substr(0, data.values[index]))
                                      : valueText(field, data.values[index]);
        texts.remove_prefix(holdsText(field) ? value.size() : 0);
        words.push_back(optionFor(field, comparison, data.values[index], value));
        if (field == AUDIT_ARCH && comparison == AUDIT_EQUAL) {
            rule.arch = value;
            machine = audit_elf_to_machine(data.values[index]);
            placeOfCalls = std::ssize(words);
        } else if (field == AUDIT_WATCH || field == AUDIT_DIR || field == AUDIT_PERM) {
            rule.isWatch = true;
            asWatch.push_back((field == AUDIT_PERM ? "-p " : "-w ") + forShell(value));
        } else if (field == AUDIT_FILTERKEY) {
            asWatch.push_back(words.back());
        } else {
            rule.isNarrowed = true;
        }
    }
    if (list == AUDIT_FILTER_EXIT) {
        rule.calls = callsOf(data, machine);
        words.insert(words.begin() + placeOfCalls,
                     fmt::format("-S {}", fmt::join(rule.calls, ",")));
    }
    const bool isPlainWatch = rule.records && rule.calls == std::vector<std::string>{"all"} &&
                              count > 1 && asWatch.size() == count &&
                              asWatch[0].starts_with("-w") && asWatch[1].starts_with("-p");
    const std::string text = fmt::to_string(fmt::join(isPlainWatch ? asWatch : words, " "));
    rule.text = printable(text, text.size());
    rule.isExact = rule.text == text && list != AUDIT_FILTER_URING_EXIT;
    return rule;
}

[[noreturn]] void cannotRead(int code) {
    throw Error(ErrorKind::Unsupported,
                "{} The helper needs CAP_AUDIT_CONTROL, outside any container. Or look "
                "with \"sudo auditctl -l\".",
                Error::system("Cannot read the audit rules", code).what());
}

/// Calls `take` with each answer of `type`, until it returns false or the answers end.
void receive(const FileDescriptor& socket, int type, const auto& take) {
    const auto reply = std::make_unique<audit_reply>();
    while (true) {
        pollfd ready{.fd = socket.get(), .events = POLLIN};
        if (poll(&ready, 1, patienceMs) == 0) {
            cannotRead(ETIMEDOUT);
        }
        if (const int length = audit_get_reply(socket.get(), reply.get(), GET_REPLY_NONBLOCKING, 0);
            length <= 0) {
            cannotRead(-length);
        }
        if (reply->type == NLMSG_ERROR && reply->error->error != 0) {
            cannotRead(-reply->error->error);
        }
        if (reply->type == NLMSG_DONE || (reply->type == type && !take(*reply))) {
            return;
        }
    }
}

} // namespace

AuditRules readAuditRules() {
    AuditRules loaded;
    const FileDescriptor socket(audit_open());
    if (!socket && errno == EPROTONOSUPPORT) { // It was built or booted without auditing.
        return loaded;
    }
    if (!socket || audit_request_status(socket.get()) <= 0) {
        cannotRead(errno);
    }
    receive(socket, AUDIT_GET, [&](const audit_reply& reply) {
        loaded.isEnabled = reply.status->enabled != 0;
        loaded.isLocked = reply.status->enabled == 2;
        return false;
    });
    if (audit_request_rules_list_data(socket.get()) <= 0) {
        cannotRead(errno);
    }
    receive(socket, AUDIT_LIST_RULES, [&](const audit_reply& reply) {
        loaded.rules.push_back(describeRule(*reply.ruledata));
        return true;
    });
    return loaded;
}

} // namespace coreshield
