package host

import _ "embed"

var (
	//go:embed sh/system.sh
	systemScript string
	//go:embed sh/inspect.sh
	inspectScript string
	//go:embed sh/inspect_packages.sh
	inspectPackagesScript string
	//go:embed sh/packages.sh
	packagesScript string
	//go:embed sh/apt.sh
	aptScript string
	//go:embed sh/dnf.sh
	dnfScript string
	//go:embed sh/zypper.sh
	zypperScript string
	//go:embed sh/room.sh
	roomScript string
	//go:embed sh/updaters.sh
	updatersScript string
	//go:embed sh/deployments.sh
	deploymentsScript string
	//go:embed sh/busy.sh
	busyScript string
	//go:embed sh/boot_obstacles.sh
	bootObstaclesScript string
	//go:embed sh/file_stat.sh
	fileStatScript string
	//go:embed sh/file_write.sh
	fileWriteScript string
	//go:embed sh/service_change.sh
	serviceChangeScript string
	//go:embed sh/halt.sh
	haltScript string
	//go:embed sh/kernels.sh
	kernelsScript string
)

// packageLibrary defines the shell function `packages`. It must follow systemScript.
var packageLibrary = packagesScript + roomScript + aptScript + dnfScript + zypperScript + updatersScript
