package npy

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
)

// maxInflation is the most that deflate can shrink anything by.
const maxInflation = 1032

// OpenMember is [Open] for an array of the .npz archive at path. The key may be empty if there is only one.
func OpenMember(path, key string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: strings.TrimSuffix(path+":"+key, ":"), file: file}
	if err := f.startMember(key); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f, nil
}

func (f *File) startMember(key string) error {
	archive, size, err := readArchive(f.file)
	if err != nil {
		return err
	}
	member, err := findMember(archive, key)
	if err != nil {
		return err
	}
	if member.Flags&1 != 0 {
		return errors.New("the archive is encrypted")
	}
	if member.CompressedSize64 > uint64(size) || member.UncompressedSize64/maxInflation > member.CompressedSize64 {
		return fmt.Errorf("the archive is damaged: its %d bytes cannot hold the %d that it claims", size, member.UncompressedSize64)
	}
	r, err := member.Open()
	if err != nil {
		return fmt.Errorf("%w; write the archive with numpy.savez or numpy.savez_compressed", err)
	}
	if f.header, err = readHeader(r); err != nil {
		return err
	}
	f.Shape, f.cells = f.header.shape, &summed{r, f.header.bytes}
	return f.header.fitsExactly(int64(member.UncompressedSize64) - f.header.start)
}

func readArchive(file *os.File) (archive *zip.Reader, size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	if archive, err = zip.NewReader(file, info.Size()); err != nil {
		return nil, 0, fmt.Errorf("this is not a whole .npz archive (%w); write one with numpy.savez", err)
	}
	return archive, info.Size(), nil
}

func findMember(archive *zip.Reader, key string) (*zip.File, error) {
	arrays := slices.DeleteFunc(slices.Clone(archive.File), func(m *zip.File) bool {
		return !strings.HasSuffix(m.Name, ".npy") || strings.HasPrefix(m.Name, "__MACOSX/")
	})
	keys := make([]string, len(arrays))
	for i, m := range arrays {
		keys[i] = strings.TrimSuffix(m.Name, ".npy")
	}
	const shown = 12
	switch at, list := slices.Index(keys, key), keys[:min(len(keys), shown)]; {
	case len(arrays) == 0:
		return nil, errors.New("the archive holds no arrays")
	case key == "" && len(arrays) == 1:
		return arrays[0], nil
	case key == "":
		return nil, fmt.Errorf("the archive holds %d arrays, %.40q; name one as in FILE.npz:KEY", len(keys), list)
	case at < 0:
		return nil, fmt.Errorf("the archive has no such array among %.40q%s", list, suggest.Hint(key, list))
	default:
		return arrays[at], nil
	}
}

// summed reads a member's cells, and with the last of them its end, where zip compares the checksum.
type summed struct {
	member io.Reader
	left   int64
}

func (s *summed) Read(p []byte) (int, error) {
	n, err := s.member.Read(p)
	if s.left -= int64(n); s.left == 0 && err == nil {
		_, err = io.Copy(io.Discard, s.member)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err // with a full count, io.ReadFull would drop it
	}
	return n, err
}

// SaveMember is [Save] for an array of the .npz archive at path, whose other arrays are kept.
// The key is arr_0 if it is empty, as with numpy.savez.
func SaveMember(path, key string, t ir.Type, shape []int64, cells []byte) error {
	f, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	archive, name := zip.NewWriter(f), cmp.Or(key, "arr_0")+".npy"
	if err := copyOthers(archive, path, name); err != nil {
		return fmt.Errorf("cannot add to %s: %w", path, err)
	}
	member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err != nil {
		return err
	}
	if err := cmp.Or(Write(member, t, shape, cells), archive.Close()); err != nil {
		return err
	}
	return f.Commit()
}

// copyOthers copies all the members but one from the archive at path, if there is one.
func copyOthers(to *zip.Writer, path, except string) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	from, _, err := readArchive(file)
	if err != nil {
		return err
	}
	for _, member := range from.File {
		if member.Name == except {
			continue
		}
		if err := to.Copy(member); err != nil {
			return err
		}
	}
	return nil
}
