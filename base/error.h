#pragma once

#include <array>
#include <cerrno>
#include <fmt/format.h>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

namespace coreshield {

enum class ErrorKind {
    Failed,
    InvalidArgument,
    Conflict,
    Unsupported,
    LimitExceeded,
    NotAuthorized,
    AuthenticationRequired, // A password would do, but the caller asked for no prompt.
    NoAgent,
    Cancelled,
    NoHelper,
    TryAgain, // The call met the helper as it exited. The next one starts it again.
};

constexpr auto namesOf(ErrorKind /*tag*/) {
    return std::array{
        "Failed",        "InvalidArgument",        "Conflict", "Unsupported", "LimitExceeded",
        "NotAuthorized", "AuthenticationRequired", "NoAgent",  "Cancelled",   "NoHelper",
        "TryAgain"};
}

/// The project's one exception. Its text is shown to the user: the cause, then the way out.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
    template <class... Values>
        requires(sizeof...(Values) > 0)
    Error(ErrorKind kind, fmt::format_string<Values...> pattern, Values&&... values)
        : Error(kind, fmt::format(pattern, std::forward<Values>(values)...)) {}

    /// "`action`: <the text of `code`>."
    static Error system(const std::string& action, int code = errno);
    static Error cancelledPrompt();
    static Error from(const std::exception& exception);

    /// The same error, with the errno value behind it.
    Error withCode(int code) const;

    ErrorKind kind() const { return kind_; }
    int systemCode() const { return systemCode_; }
    bool isAboutAuthorization() const;

private:
    ErrorKind kind_;
    int systemCode_ = 0;
};

/// Carries a value or an Error where an exception cannot travel: to a callback or another thread.
template <class T = std::monostate>
class Result {
public:
    Result(T value) : content_(std::move(value)) {}
    Result(Error error) : content_(std::move(error)) {}

    bool ok() const { return content_.index() == 0; }
    const Error* error() const { return std::get_if<Error>(&content_); }
    bool failedWith(ErrorKind kind) const { return !ok() && error()->kind() == kind; }
    /// Empty if there is no error.
    std::string message() const { return ok() ? "" : error()->what(); }
    T valueOr(const T& otherwise) const { return ok() ? value() : otherwise; }

    /// Throws the error, if there is one.
    const T& value() const {
        if (const Error* failure = error()) {
            throw Error(*failure);
        }
        return std::get<T>(content_);
    }

private:
    std::variant<T, Error> content_;
};

template <class T>
std::optional<Error> failureOf(const Result<T>& result) {
    return !result.ok() ? std::optional(*result.error()) : std::nullopt;
}

template <class Function, class Returned = std::invoke_result_t<Function>>
auto attempt(const Function& function)
    -> Result<std::conditional_t<std::is_void_v<Returned>, std::monostate, Returned>> {
    try {
        if constexpr (std::is_void_v<Returned>) {
            function();
            return std::monostate{};
        } else {
            return function();
        }
    } catch (const std::exception& exception) {
        return Error::from(exception);
    }
}

} // namespace coreshield
