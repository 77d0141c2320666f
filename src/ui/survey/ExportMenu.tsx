import { Download } from 'lucide-react';
import { DropdownMenu as Menu } from 'radix-ui';
import { useState, type ReactNode } from 'react';
import { annotatedPhotoFormat } from '../../export/annotated-photo.ts';
import { cocoFormat } from '../../export/coco.ts';
import { csvFormat } from '../../export/csv.ts';
import type { ExportFormat } from '../../export/format.ts';
import { visDroneFormat } from '../../export/visdrone.ts';
import { yoloFormat } from '../../export/yolo.ts';
import { getSurveyResults, type ExportScope } from '../../results/survey-results.ts';
import type { Photo, Workflow } from '../../survey/survey.ts';
import { formatCount, formatTruncatedList } from '../common/format.ts';
import { MenuOption } from '../common/MenuOption.tsx';
import { useRestoreFocus } from '../common/use-restore-focus.ts';
import { exportSurvey } from '../state/export-job.ts';
import { useSession } from '../state/session.ts';
import { useSurvey, useWorkflow } from '../state/use-survey.ts';
import { MapFormatMenuItems } from './MapFormats.tsx';
import { ReportDialog } from './Report.tsx';

const FORMATS = [csvFormat, cocoFormat, yoloFormat, visDroneFormat, annotatedPhotoFormat];

/** By workflow: matches the labels of the formats that are listed only after "More formats". */
const SECONDARY_FORMAT_PATTERNS: Partial<Record<Workflow, RegExp>> = {
  search: /^(COCO|YOLO|VisDrone|GeoPackage|Footprints|Area counts|Mosaic counts)/,
  mapping: /^(COCO|YOLO|VisDrone|Annotated|GPX|CalTopo|Footprints|Coverage|Gaps)/,
};

/** Summarizes what the export includes and excludes. */
function ExportSummary({ scope }: { scope: ExportScope }): ReactNode {
  const survey = useSurvey((state) => state.survey!);
  const allPhotos = useSurvey((state) => state.photos);
  const { filter } = survey;
  const { photos } = getSurveyResults(survey, allPhotos, scope);
  const observationCount = photos.reduce((sum, { observations }) => sum + observations.length, 0);
  const unprocessedCount = photos.filter(({ photo }) => !photo.run).length;
  return (
    <Menu.Label className="menu-note muted">
      {scope.confirmedOnly
        ? `${formatCount(observationCount, 'confirmed object')}.`
        : `${formatCount(observationCount, 'object')} at the confidence set, less any rejected.`}
      {filter.hiddenLabels.length > 0 && ` Hidden, so left out: ${formatTruncatedList(filter.hiddenLabels)}.`}
      {unprocessedCount > 0 && ` ${formatCount(unprocessedCount, 'photo')} not searched.`}
    </Menu.Label>
  );
}

interface ExportMenuProps {
  /** The displayed photo, to which the export can be restricted. */
  photo?: Photo;
  /** True where another button is the screen's next step. */
  isSecondary?: boolean;
}

export function ExportMenu({ photo, isSecondary }: ExportMenuProps): ReactNode {
  const session = useSession();
  const photos = useSurvey((state) => state.photos);
  const [isSinglePhoto, setIsSinglePhoto] = useState(false);
  const [confirmedOnly, setConfirmedOnly] = useState(false);
  const [isReportOpen, setIsReportOpen] = useState(false);
  const workflow = useWorkflow();
  const [listsAllFormats, setListsAllFormats] = useState(false);
  const secondaryPattern = workflow && SECONDARY_FORMAT_PATTERNS[workflow];
  const isListed = ({ label }: ExportFormat): boolean => listsAllFormats || !secondaryPattern?.test(label);
  const trigger = useRestoreFocus(isReportOpen);
  const scope = { photo: isSinglePhoto ? photo : undefined, confirmedOnly };
  return (
    <>
      <Menu.Root modal={false}>
        <Menu.Trigger ref={trigger} className={isSecondary ? undefined : 'primary'} disabled={photos.length === 0}>
          <Download /> <span>Export</span>
        </Menu.Trigger>
        <Menu.Content className="menu export-menu" align="end" sideOffset={4} collisionPadding={8}>
          {photo && photos.length > 1 && (
            <MenuOption checked={isSinglePhoto} onCheckedChange={setIsSinglePhoto}>
              This photo only
            </MenuOption>
          )}
          <MenuOption checked={confirmedOnly} onCheckedChange={setConfirmedOnly}>
            Confirmed only
          </MenuOption>
          <ExportSummary scope={scope} />
          <Menu.Separator className="menu-separator" />
          {FORMATS.filter(isListed).map((format) => (
            <Menu.Item key={format.label} onSelect={() => void exportSurvey(session, format, scope)}>
              {format.label}
            </Menu.Item>
          ))}
          <MapFormatMenuItems
            photos={scope.photo ? [scope.photo] : photos}
            isListed={isListed}
            onSelect={(format) => exportSurvey(session, format, scope)}
          />
          <Menu.Separator className="menu-separator" />
          <Menu.Item onSelect={() => setIsReportOpen(true)}>Printable report</Menu.Item>
          {secondaryPattern && (
            <MenuOption checked={listsAllFormats} onCheckedChange={setListsAllFormats}>
              More formats
            </MenuOption>
          )}
        </Menu.Content>
      </Menu.Root>
      {isReportOpen && <ReportDialog onClose={() => setIsReportOpen(false)} />}
    </>
  );
}
