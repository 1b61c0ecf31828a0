#pragma once

namespace coreshield {

/// Installs the catalogues for the user's language, Qt's too, for as long as the application lives.
void installTranslations();

} // namespace coreshield
