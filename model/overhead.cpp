#include "model/overhead.h"

#include "base/error.h"

namespace coreshield {

void Overhead::requireLength(double seconds) {
    constexpr double least = 0.1;
    constexpr double most = 60;
    if (seconds < least || seconds > most) {
        throw Error(ErrorKind::InvalidArgument,
                    "Overhead is measured for {} to {} seconds, not for {}.", least, most, seconds);
    }
}

} // namespace coreshield
