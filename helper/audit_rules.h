#pragma once

#include "common/doctor/audit.h"

namespace coreshield {

/// Asks the kernel, which takes CAP_AUDIT_CONTROL. It blocks, and changes nothing.
doctor::AuditRules readAuditRules();

} // namespace coreshield
