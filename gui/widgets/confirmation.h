#pragma once

#include <QString>
#include <functional>

class QWidget;

namespace coreshield {

struct Confirmation {
    /// Does not wait. `proceed` runs if the user agrees while `parent` exists.
    void ask(QWidget* parent, const std::function<void()>& proceed) const;

    QString title;
    QString question;
    QString verb; // On the button that agrees.
};

} // namespace coreshield
