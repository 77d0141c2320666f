import { Download } from 'lucide-react';
import { Dialog, DropdownMenu as Menu } from 'radix-ui';
import { useState, type ReactNode } from 'react';
import { sanitizeFileName } from '../../../core/paths.ts';
import type { StudySummary } from '../../../counting/study/summary.ts';
import { packFiles } from '../../../export/pack.ts';
import { generateTrajectoryCsv } from '../../../export/traffic/trajectories.ts';
import { DIAGRAM_SIDE } from '../../../export/traffic/turning-diagram.ts';
import { createCanvasContext } from '../../../media/image/canvas.ts';
import { downloadBlob } from '../../common/download.ts';
import { runTask } from '../../common/toasts.ts';
import { useSurvey } from '../../state/use-survey.ts';
import { PrintablePage } from '../../survey/PrintablePage.tsx';
import { createDiagramUrl, StudyResults } from './StudyResults.tsx';

/** Twice the displayed size, so that it prints sharply. */
const DIAGRAM_PIXELS = 2 * DIAGRAM_SIDE;

async function rasterizeDiagram(summary: StudySummary): Promise<Blob> {
  const image = Object.assign(new Image(), { src: createDiagramUrl(summary) });
  await image.decode();
  const context = createCanvasContext({ width: DIAGRAM_PIXELS, height: DIAGRAM_PIXELS });
  context.drawImage(image, 0, 0, DIAGRAM_PIXELS, DIAGRAM_PIXELS);
  return context.canvas.convertToBlob();
}

function exportWorkbook(summary: StudySummary, title: string): Promise<void> {
  return runTask('Exporting the workbook', async () => {
    const { createWorkbook } = await import('../../../export/traffic/workbook.ts');
    const workbook = await createWorkbook(summary, title, await rasterizeDiagram(summary));
    downloadBlob(workbook, `${sanitizeFileName(title)} traffic study.xlsx`);
  });
}

function exportTrajectories(summary: StudySummary, title: string): Promise<void> {
  return runTask('Exporting trajectories', async (options) => {
    const path = `${sanitizeFileName(title)} trajectories.csv`;
    downloadBlob(await packFiles([{ path, chunks: generateTrajectoryCsv(summary) }], path, options), path);
  });
}

function StudyReport({
  summary,
  title,
  onClose,
}: {
  summary: StudySummary;
  title: string;
  onClose(): void;
}): ReactNode {
  return (
    <Dialog.Root open onOpenChange={onClose}>
      <PrintablePage title={title} className="study-report">
        <p className="muted">Turning-movement count</p>
        <StudyResults summary={summary} isReport />
      </PrintablePage>
    </Dialog.Root>
  );
}

/** `onExport` lets the caller save the settings with the survey, so that later defaults do not change its figures. */
export function StudyExport({ summary, onExport }: { summary?: StudySummary; onExport(): void }): ReactNode {
  const title = useSurvey(({ survey }) => survey?.name ?? '');
  const [reportSummary, setReportSummary] = useState<StudySummary>();
  return (
    <>
      <Menu.Root modal={false} onOpenChange={(isOpen) => isOpen && onExport()}>
        <Menu.Trigger className="primary" disabled={!summary}>
          <Download /> Export
        </Menu.Trigger>
        {summary && (
          <Menu.Content className="menu" align="end" sideOffset={4} collisionPadding={8}>
            <Menu.Item onSelect={() => void exportWorkbook(summary, title)}>Workbook (XLSX)</Menu.Item>
            <Menu.Item onSelect={() => setReportSummary(summary)}>Report to print</Menu.Item>
            <Menu.Item
              disabled={summary.study.scaleProblem !== undefined}
              onSelect={() => void exportTrajectories(summary, title)}
            >
              Trajectories in metres (CSV){summary.study.scaleProblem && ': needs a scale'}
            </Menu.Item>
          </Menu.Content>
        )}
      </Menu.Root>
      {reportSummary && (
        <StudyReport summary={reportSummary} title={title} onClose={() => setReportSummary(undefined)} />
      )}
    </>
  );
}
