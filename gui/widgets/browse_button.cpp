#include "gui/widgets/browse_button.h"

#include "gui/style/theme.h"

#include <QCoreApplication>
#include <QFileDialog>
#include <QPushButton>

namespace coreshield {

QPushButton* browseButton(std::function<void(const QString&)> chosen) {
    QPushButton* button =
        theme::button("browse", QCoreApplication::translate("BrowseButton", "&Browse…"));
    button->setAutoDefault(false);
    QObject::connect(button, &QPushButton::clicked, button, [button, chosen = std::move(chosen)] {
        auto* dialog = new QFileDialog(
            button->window(), QCoreApplication::translate("BrowseButton", "Choose a program"));
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setFileMode(QFileDialog::ExistingFile);
        // A rule is to follow an upgraded link.
        dialog->setOption(QFileDialog::DontResolveSymlinks);
        QObject::connect(dialog, &QFileDialog::fileSelected, button, chosen);
        dialog->open();
    });
    return button;
}

} // namespace coreshield
