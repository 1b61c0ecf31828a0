#pragma once

#include "model/audit_rules.h"

namespace coreshield {

/// Asks the kernel, which takes CAP_AUDIT_CONTROL. It blocks, and changes nothing.
AuditRules readAuditRules();

} // namespace coreshield
