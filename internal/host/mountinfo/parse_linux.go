package mountinfo

import (
	"fmt"
	"strings"

	"github.com/moby/sys/mountinfo"
)

func parse(table string) ([]Mount, error) {
	infos, err := mountinfo.GetMountsFromReader(strings.NewReader(table), nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var mounts []Mount
	for _, info := range infos {
		mounts = append(mounts, Mount{Number: fmt.Sprintf("%d:%d", info.Major, info.Minor), Point: info.Mountpoint, Source: info.Source, Root: info.Root})
	}
	return mounts, nil
}
