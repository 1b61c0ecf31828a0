#pragma once

#include <QString>
#include <functional>

class QPushButton;

namespace coreshield {

/// A Browse button that hands over the path of the chosen program.
QPushButton* browseButton(std::function<void(const QString&)> chosen);

} // namespace coreshield
