#pragma once

#include <string>

namespace coreshield {

/// The ID of the container that podman or docker knows by this name. An ID stays as it is. Throws
/// if neither knows it.
std::string containerIdOf(const std::string& nameOrId);

} // namespace coreshield
