#include "base/error.h"

#include <system_error>

namespace coreshield {

Error Error::system(const std::string& action, int code) {
    return Error(ErrorKind::Failed, "{}: {}.", action, std::generic_category().message(code))
        .withCode(code);
}

Error Error::withCode(int code) const {
    Error error = *this;
    error.systemCode_ = code;
    return error;
}

Error Error::cancelledPrompt() {
    return {ErrorKind::Cancelled, "The password prompt was cancelled. Nothing was changed."};
}

Error Error::from(const std::exception& exception) {
    const auto* own = dynamic_cast<const Error*>(&exception);
    return own != nullptr ? *own : Error(ErrorKind::Failed, exception.what());
}

bool Error::isAboutAuthorization() const {
    return kind_ == ErrorKind::NotAuthorized || kind_ == ErrorKind::AuthenticationRequired ||
           kind_ == ErrorKind::NoAgent || kind_ == ErrorKind::Cancelled;
}

} // namespace coreshield
